"""The changes worth simulating. Each is proposed only if the run shows the symptom that it treats."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

from sparksim import messages as m
from sparksim.analysis.breakdown import Breakdown, Cause
from sparksim.analysis.history import History
from sparksim.analysis.occupancy import Level
from sparksim.analysis.subject import Change
from sparksim.analysis.why.resources import scarce_resource
from sparksim.messages import SECOND
from sparksim.policies import Master, settings
from sparksim.policies.conf import Setting
from sparksim.scenario import resolve
from sparksim.scenario.faults import TaskFault

_CELEBORN_MANAGER = "org.apache.spark.shuffle.celeborn.SparkShuffleManager"
_CELEBORN_PLUGIN = "org.apache.spark.shuffle.celeborn.CelebornShuffleDataIO"


class Candidate(NamedTuple):
    # Candidates of one family are alternatives, of which only the best is advised. The plainest comes first.
    family: str
    summary: str
    change: Change
    assumes: tuple[str, ...] = ()
    # A change that is worth its risk only if it lets a job succeed.
    last_resort: bool = False


def _conf(*pairs: tuple[Setting[Any], object]) -> Change:
    return Change(conf={setting.key: str(value) for setting, value in pairs})


class Candidates:
    def __init__(self, history: History, breakdown: Breakdown, *, is_log: bool) -> None:
        self._history = history
        self._breakdown = breakdown
        self._conf = history.conf
        self._is_log = is_log
        self._failing = any(job.status in ("failed", "stuck") for job in history.jobs.values())
        self._peak = max(Level((each.added, each.removed, 1) for each in history.executors.values()).values)

    def __iter__(self) -> Iterator[Candidate]:
        yield from self._locality()
        yield from self._sharing()
        yield from self._limits()
        if not self._history.is_local:
            yield from self._speculation()
            yield from self._faults()
            yield from self._allocation()
            yield from self._pods()
        yield from self._shares()
        if not any(profile.executor for profile in self._history.scenario.profiles.values()):
            yield from self._size()

    def _shares(self) -> Iterator[Candidate]:
        history, profile = self._history, self._history.profiles.default
        waited = (each for each in history.launches.values() if each.started > each.ready and not each.task.profile)
        launch = next(waited, None) if profile.task_resources else None
        executor = launch and history.executors[launch.task.executor_id]
        if not executor or not (name := scarce_resource(history, profile, executor)):
            return
        # Half as much, and so little that every core has a task.
        filling = 1 / math.ceil(executor.cores // profile.task_cpus / profile.executor_resources[name])
        for share in sorted({filling, max(filling, min(0.5, profile.task[name] / 2))}):
            assumes = (f"a task takes no longer with {share:g} of a {name}, and fits in that much of its memory",)
            change = _conf((settings.resource_amount("task", name), share))
            yield Candidate("slots", f"Let more tasks share each {name}", change, assumes)

    def _locality(self) -> Iterator[Candidate]:
        history = self._history
        remote = [rdd.remote_read for rdd in history.scenario.rdds.values() if rdd.remote_read]
        assumes = ("a remote read costs only its `remote_read`" if remote else "remote reads cost nothing",)
        levels = settings.LOCALITY_WAIT_PROCESS, settings.LOCALITY_WAIT_NODE, settings.LOCALITY_WAIT_RACK
        # A level's own setting would win over the general one.
        keys = [settings.LOCALITY_WAIT, *(level for level in levels if level in self._conf)]
        longest = max(self._conf[level] for level in levels)

        def wait(summary: str, time: str) -> Candidate:
            return Candidate("locality", summary, _conf(*((key, time) for key in keys)), assumes)

        declined = {each.cause for attempt in history.attempts.values() for each in attempt.declines}
        if declined & {"locality_wait", "barrier_partial"}:
            yield wait("Do not wait for a slot near the data", "0s")
            if remote and longest > SECOND:
                yield wait("Wait less for a slot near the data", "1s")
        if remote and any(each.task.locality >= m.TaskLocality.RACK_LOCAL for each in history.launches.values()):
            yield wait("Wait longer for a slot near the data", f"{max(3, math.ceil(4 * longest / SECOND))}s")

    def _speculation(self) -> Iterator[Candidate]:
        silenced = any(each.died and each.died.time < each.removed for each in self._history.executors.values())
        if not self._is_notable(Cause.STRAGGLERS_OR_SKEW) and not (silenced and self._is_notable(Cause.RETRIES)):
            return
        conf = self._conf
        assumes = (
            "a copy takes as long as the original, unless the log shows a faster one"
            if self._is_log
            else "a copy does the original's work, at the speed of the executor that it lands on",
        )
        on: list[tuple[Setting[Any], object]] = [] if conf[settings.SPECULATION] else [(settings.SPECULATION, "true")]
        if on:
            yield Candidate("speculation", "Run a second copy of slow tasks", _conf(*on), assumes)
        if on and not silenced and not self._copies_can_be_faster():
            return  # one trial will show as much as four
        tried = []
        for quantile, multiplier in (0.75, math.inf), (0.75, 1.5), (0.5, 1.5):
            wanted = {settings.SPECULATION_QUANTILE: quantile, settings.SPECULATION_MULTIPLIER: multiplier}
            lower = {setting: value for setting, value in wanted.items() if value < conf[setting]}
            if lower and lower not in tried:
                tried.append(lower)
                summary = "Run a second copy of slow tasks" + (", and early" if on else " sooner")
                yield Candidate("speculation", summary, _conf(*on, *lower.items()), assumes)

    def _is_notable(self, cause: Cause) -> bool:
        return 100 * self._breakdown.shares[cause] > self._breakdown.shares.total()

    def _copies_can_be_faster(self) -> bool:
        scenario = self._history.scenario
        return (
            any(group.slowdown != 1 for group in resolve.executor_groups(scenario))
            or any(isinstance(fault, TaskFault) for fault in scenario.faults)
            or any(rdd.remote_read or rdd.cache for rdd in scenario.rdds.values())
            or scenario.plugins.durations is not None
        )

    def _sharing(self) -> Iterator[Candidate]:
        jobs = self._history.jobs.values()
        if not any(later.submitted < earlier.finished for earlier, later in pairwise(jobs)):
            return
        fair = Change() if self._conf[settings.SCHEDULER_MODE] == "FAIR" else _conf((settings.SCHEDULER_MODE, "FAIR"))
        if fair.conf:
            yield Candidate("sharing", "Share the slots between jobs", fair)
        declared = self._history.scenario.pools
        used = sorted({attempt.pool or "default" for attempt in self._history.attempts.values()})
        queued = [name for name in used if name not in (declared or {}) or (declared or {})[name].mode == "FIFO"]
        if queued and (declared is not None or used != ["default"]):  # with no file, the default pool is FAIR
            summary = "Share the slots inside a pool (`schedulingMode` in fairscheduler.xml)"
            yield Candidate("sharing", summary, fair.then(Change(fair_pools=tuple(queued))))

    def _faults(self) -> Iterator[Candidate]:
        conf, history = self._conf, self._history
        threw = any(isinstance(each.reason, m.ExceptionFailure) for each in history.launches.values())
        if threw and not conf[settings.EXCLUDE_TASK_AND_STAGE]:
            summary = "Keep retries away from executors where tasks fail"
            yield Candidate("failures", summary, _conf((settings.EXCLUDE, "true")))
        losses = [executor.loss for executor in history.executors.values() if executor.loss]
        # A pre-empted node takes its shuffle service along, and Kubernetes has none.
        crashed = any(isinstance(loss, m.ExecutorExited) and loss.caused_by_app for loss in losses)
        has_service = Master.parse(history.scenario.cluster.master).kind != "k8s"
        if crashed and history.lost_outputs and has_service and not conf[settings.SHUFFLE_SERVICE]:
            summary = "Serve map output from the host, so that it outlives its executor"
            assumes = ("every host runs the shuffle service, and outlives its executors",)
            yield Candidate("shuffle service", summary, _conf((settings.SHUFFLE_SERVICE, "true")), assumes)
        sudden = any(not isinstance(loss, m.ExecutorDecommission) for loss in losses)
        if sudden and history.lost_outputs and not has_service and not conf.get(settings.RELIABLE_STORAGE):
            change = _conf((settings.SHUFFLE_MANAGER, _CELEBORN_MANAGER), (settings.RELIABLE_STORAGE, _CELEBORN_PLUGIN))
            assumes = ("you run Celeborn or Uniffle, and tasks take no longer with it",)
            yield Candidate("shuffle service", "Keep map output in a remote shuffle service", change, assumes)
        silent = any(e.died and e.removed - e.died.time > 60 * SECOND for e in history.executors.values())
        if silent and conf[settings.HEARTBEAT_TIMEOUT] > 60 * SECOND:
            change = _conf((settings.HEARTBEAT_TIMEOUT, "60s"), (settings.NETWORK_TIMEOUT_INTERVAL, "10s"))
            assumes = ("no healthy executor ever pauses for a minute, as it may in garbage collection",)
            yield Candidate("heartbeats", "Give up sooner on a silent executor", change, assumes)

    def _limits(self) -> Iterator[Candidate]:
        if not self._failing:
            return
        conf, history = self._conf, self._history
        ends = {type(each.reason) for each in history.launches.values()}
        assumes = ("nothing goes wrong beyond the faults of this run",)
        if any(len(stage.attempts) > 1 for stage in history.stages.values()):
            for factor in 2, 8:
                change = _conf((settings.MAX_CONSECUTIVE_ATTEMPTS, factor * conf[settings.MAX_CONSECUTIVE_ATTEMPTS]))
                yield Candidate("attempts", "Let a stage fail more often", change, assumes, last_resort=True)
        # Each further try of a task that needs more memory costs another executor.
        if ends & {m.ExceptionFailure, m.ExecutorLostFailure} and not history.is_local and not history.out_of_memory:
            change = _conf((settings.TASK_MAX_FAILURES, max(4, 2 * conf[settings.TASK_MAX_FAILURES])))
            yield Candidate("tries", "Let a task fail more often", change, assumes, last_resort=True)
        if conf[settings.TASK_CPUS] > 1:
            assumes = ("a task takes no longer on one core",)
            yield Candidate("slots", "Give each task one core", _conf((settings.TASK_CPUS, 1)), assumes, True)

    def _allocation(self) -> Iterator[Candidate]:
        conf, history = self._conf, self._history
        if not conf[settings.DYNAMIC_ALLOCATION]:
            return
        grants = ("the cluster has the executors to give, and they start as quickly as in this run",)
        wanted = max((change.target for change in history.targets), default=0)
        if self._breakdown.shares[Cause.WAITING_FOR_EXECUTORS]:
            if (warm := min(self._peak, conf[settings.MAX_EXECUTORS])) > conf[settings.MIN_EXECUTORS]:
                summary = f"Keep {warm:,} executors ready"
                yield Candidate("warm", summary, _conf((settings.MIN_EXECUTORS, warm)), grants)
            if max(conf[settings.BACKLOG_TIMEOUT], conf[settings.SUSTAINED_BACKLOG_TIMEOUT]) > SECOND:
                change = _conf((settings.BACKLOG_TIMEOUT, "1s"), (settings.SUSTAINED_BACKLOG_TIMEOUT, "1s"))
                yield Candidate("backlog", "Ask for executors sooner", change, grants)
        if conf[settings.ALLOCATION_RATIO] < 1:
            yield Candidate("ratio", "Ask for a slot per task", _conf((settings.ALLOCATION_RATIO, 1)), grants)
        if max(wanted, settings.initial_executors(conf)) >= (most := conf[settings.MAX_EXECUTORS]):
            yield Candidate("most", "Allow more executors", _conf((settings.MAX_EXECUTORS, 2 * most)), grants)
        kept = {each.cause for executor in history.executors.values() for each in executor.kept}
        for cause, setting, seconds, summary in (
            ("shuffle_output", settings.SHUFFLE_TRACKING_TIMEOUT, 60, "Release executors that hold only old output"),
            ("cached_blocks", settings.CACHED_IDLE_TIMEOUT, 60, "Release idle executors that hold cached data"),
            ("idle_timeout", settings.IDLE_TIMEOUT, 15, "Release idle executors sooner"),
        ):
            if cause in kept and (conf.get(setting) or m.NEVER) > seconds * SECOND:
                yield Candidate(cause, summary, _conf((setting, f"{seconds}s")), grants)
        if "minimum" in kept and conf[settings.MIN_EXECUTORS] > 1:
            yield Candidate("minimum", "Keep fewer idle executors", _conf((settings.MIN_EXECUTORS, 1)), grants)

    def _fills_in_batches(self) -> bool:
        cluster = self._history.scenario.cluster
        on_kubernetes = Master.parse(cluster.master).kind == "k8s" and cluster.on_demand is not None
        return on_kubernetes and self._peak > self._conf[settings.POD_BATCH_SIZE]

    def _pods(self) -> Iterator[Candidate]:
        if self._fills_in_batches():
            change = _conf((settings.POD_BATCH_SIZE, min(self._peak, 5 * self._conf[settings.POD_BATCH_SIZE])))
            yield Candidate("pods", "Create more pods at a time", change, ("Kubernetes starts them just as quickly",))

    def _size(self) -> Iterator[Candidate]:
        history = self._history
        if self._fills_in_batches() and not self._is_log and not history.scenario.cluster.executors:
            return  # `--executors` would skip the batches, and that gain would pass for one of size
        assumes: tuple[str, ...] = ("tasks take as long as they did, whatever the cluster's size",)
        dynamic = self._conf[settings.DYNAMIC_ALLOCATION] and not history.is_local
        if history.scenario.cluster.on_demand and not self._is_log:
            assumes += ("added executors skip the cluster's `startup` time",)
        if history.is_local:
            name, now = "cores", Master.parse(history.scenario.cluster.master).threads
        elif self._is_log or history.scenario.cluster.on_demand:
            name, now = "executors", self._peak
        else:
            name, now = "executors", len(resolve.placements(history.scenario))

        def size(family: str, count: int) -> Candidate:
            summary = f"Use {count:,} {name.removesuffix('s' if count == 1 else '')} instead of {now:,}"
            if dynamic:
                summary = f"Use a fixed {count:,} instead of up to {now:,} executors"
            change = Change(cores=count) if history.is_local else Change(executors=count)
            return Candidate(family, summary, change, assumes)

        if self._failing or any(each.started > each.ready for each in history.launches.values()):
            more = {math.ceil(1.5 * now), max(1, 2 * now), now if dynamic else 0} - {0}
            for check in (check for job in history.jobs.values() for check in job.barrier_checks[-1:] if check.slots):
                more.add(math.ceil(now * check.tasks / check.slots))
            yield from (size("more", count) for count in sorted(more))
        # Leaving out the slow executors would be a gain of another kind, and pass for one of size.
        if len({group.slowdown for group in resolve.executor_groups(history.scenario)}) <= 1:
            yield from (size("fewer", count) for count in sorted({now // 2, 3 * now // 4} - {0}))
