"""Our driver's decisions, in the words in which the harness gives Spark's."""

from itertools import zip_longest

from sparksim import messages as m
from sparksim.actors.runtime import address

_PINNED_IDS = 16  # Spark walks sets of larger stage and job ids in another order


class Transcript:
    """Each line is a time, a recipient and a decision. Executors and hosts are given their aliases at the end."""

    def __init__(self, env):
        self._clock = env.dispatcher
        self._lines = []
        self._map_stage_jobs = set()
        self._stages = set()
        self._registered = set()
        self.launches = {}
        self.not_comparable = None
        env.bus.subscribe(self._event, m.ListenerEvent, m.JobRefused, m.CommitDecided, m.ExecutorDeactivated)
        env.dispatcher.taps.append(self._message)

    def lines(self, executors, hosts):
        def word(part):
            if not isinstance(part, tuple):
                return str(part).lower() if isinstance(part, bool) else str(part)
            kind, *names = part
            return ",".join(sorted((executors if kind == "executor" else hosts).get(name, "0") for name in names))

        return [" ".join(map(word, line)) for line in self._lines]

    def _say(self, *parts):
        self._lines.append((self._clock.now // 1000, *parts))

    def _message(self, _sender, receiver, message):
        match receiver, message:
            case address.SCHEDULER_BACKEND, m.LaunchTask():
                self.launches[message.task_id] = task = message
                self._say(
                    "executor",
                    ("executor", task.executor_id),
                    f"launch {task.task_id} stage={task.stage_id}.{task.stage_attempt} partition={task.partition}",
                    f"attempt={task.attempt} {task.locality.name} speculative={str(task.speculative).lower()}",
                    f"epoch={task.epoch}",
                )
            case address.SCHEDULER_BACKEND, m.KillTask() if message.executor_id in self._registered:
                order = f"kill {message.task_id} interrupt={str(message.interrupt).lower()}"
                self._say("executor", ("executor", message.executor_id), order)
            case address.DAG_SCHEDULER, m.MapStageSubmitted():
                self._map_stage_jobs.add(message.job_id)
            case address.CLUSTER_MANAGER, m.KillExecutors():
                self._say("manager kill", ("executor", *message.executor_ids))
            case address.CLUSTER_MANAGER, m.RequestExecutors():
                self._say("manager target", message.total, f"profile={message.profile}")

    def _event(self, event):
        heading = "event " + type(event).__name__.removeprefix("SparkListener")
        match event:
            case m.CommitDecided():
                self._say("commit", event.task_id, event.granted)
            case m.JobRefused():
                self._say("caller", event.job_id, event.status)
            case m.SparkListenerJobStart():
                self._job_started(event)
                stages = (f"{s.stage_id}:{'result' if s.shuffle_id is None else s.shuffle_id}" for s in event.stages)
                self._say(heading, event.job_id, ",".join(stages))
            case m.SparkListenerJobEnd():
                self._say(heading, event.job_id, event.status == "succeeded")
                self._say("caller", event.job_id, event.status)
            case m.SparkListenerStageSubmitted(stage=stage):
                self._say(heading, f"{stage.stage_id}.{stage.attempt} tasks={stage.tasks} profile={stage.profile}")
            case m.SparkListenerStageCompleted():
                self._say(heading, f"{event.stage.stage_id}.{event.stage.attempt}", event.failure_reason is None)
            case m.SparkListenerTaskStart():
                self._say(heading, event.task.task_id)
            case m.SparkListenerTaskEnd():
                counts = str(event.reason.counts_as_failure).lower()
                self._say(heading, event.task.task_id, event.reason.name, f"counts={counts}")
            case m.SparkListenerExecutorAdded():
                self._registered.add(event.executor_id)
                self._say(heading, ("executor", event.executor_id))
            case m.SparkListenerExecutorRemoved():
                self._registered.discard(event.executor_id)
                self._say(heading, ("executor", event.executor_id))
            case m.ExecutorDeactivated(cause="decommissioning"):
                self._say("decommission", ("executor", event.executor_id))
            case m.SparkListenerBlockUpdated() | m.ExecutorDeactivated():
                pass
            case _:
                fields = dict(event)
                parts = [f"{event.stage_id}.{event.stage_attempt}"] if "stage_id" in fields else []
                if "index" in fields:
                    parts.append(event.index)
                elif "executor_id" in fields:
                    parts.append(("executor", event.executor_id))
                elif "host" in fields:
                    parts.append(("host", event.host))
                self._say(heading, *parts)

    def _job_started(self, event):
        ids = [stage.stage_id for stage in event.stages]
        if max(event.job_id, *ids) >= _PINNED_IDS:
            self.not_comparable = "more stages than have a pinned order"
        elif event.job_id in self._map_stage_jobs and ids[-1] <= max(self._stages, default=-1):
            self.not_comparable = "a map-stage job on a live stage, on which Spark's handler throws (DAG-23)"
        self._stages.update(ids)


def first_difference(ours, sparks):
    """The earliest line that differs, with those before it, or None. Order counts among the lines for one recipient."""
    differences = []
    for recipient in ("crash", "queue", "executor", "event", "caller", "manager", "commit", "decommission"):
        left, right = ([line for line in side if line.split()[1] == recipient] for side in (ours, sparks))
        for position, pair in enumerate(zip_longest(left, right)):
            if pair[0] != pair[1]:
                time = min(int(line.split()[0]) for line in pair if line)
                before = "".join(f"  both:  {line}\n" for line in left[max(0, position - 6) : position])
                differences.append((time, len(differences), f"{before}  ours:  {pair[0]}\n  Spark: {pair[1]}"))
                break
    return min(differences)[2] if differences else None
