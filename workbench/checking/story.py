"""The short chain of messages that led to a failure."""

from collections import Counter, deque
from typing import Any

from sparksim import messages as m
from sparksim.actors.runtime import Dispatcher, address
from sparksim.actors.runtime.trace import fields_of
from sparksim.checking.ledger import Ledger

_REMEMBERED = 20_000
_TOLD = 30
# The hop at which each message takes effect, or None for any. Offers, timers and look-ups are left out.
_TURNING_POINTS: dict[type, str | None] = {
    **dict.fromkeys((m.JobSubmitted, m.MapStageSubmitted, m.SubmitTasks, m.ResubmitFailedStages, m.TaskSetFailed)),
    **dict.fromkeys((m.JobCancelled, m.StageCancelled, m.JobGroupCancelled, m.JobTagCancelled, m.AllJobsCancelled)),
    **dict.fromkeys((m.CrashExecutor, m.PreemptExecutor, m.CrashHost, m.DrainExecutor, m.DrainHost, m.ExecutorLost)),
    **dict.fromkeys((m.NotifyPartitionCompletion, m.AskPermissionToCommitOutput, m.KillTaskAttempt)),
    **dict.fromkeys((m.KillAllTaskAttempts, m.UnregisterAllMapOutput, m.MoveMapOutputs, m.RequestExecutors)),
    m.JobAborted: None,
    m.SilenceExecutor: address.CLUSTER_MANAGER,
    m.KillExecutors: address.CLUSTER_MANAGER,
    m.LaunchTask: address.SCHEDULER_BACKEND,
    m.CompletionEvent: address.DAG_SCHEDULER,
}


class Story:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._steps: deque[tuple[int, str, str, Any]] = deque(maxlen=_REMEMBERED)
        dispatcher.taps.append(self._note)

    def _note(self, sender: str, receiver: str, message: Any) -> None:
        if _TURNING_POINTS.get(type(message), "") in (None, receiver):
            self._steps.append((self._dispatcher.now, sender, receiver, message))

    def tell(self, ledger: Ledger, subject: m.LaunchTask | None) -> tuple[str, ...]:
        """Leaves out the tasks that ran once and succeeded in their stage's only attempt, save the subject's."""
        attempts = Counter(stage_id for stage_id, _ in ledger.task_sets)

        def matters(message: Any) -> bool:
            task = message.task if isinstance(message, m.CompletionEvent) else message
            if not isinstance(task, m.LaunchTask) or (subject and task.stage_id == subject.stage_id):
                return True
            copy = ledger.copies.get(task.task_id)
            return (
                copy is None
                or attempts[task.stage_id] > 1
                or len(copy.task_set.copies[task.index]) > 1
                or not isinstance(copy.end, m.Success)
            )

        steps = [step for step in self._steps if matters(step[3])]
        lines = [
            f"{time / m.SECOND:8.3f}s  {sender} -> {receiver}  {type(message).__name__} {_gist(message)}".rstrip()
            for time, sender, receiver, message in steps[-_TOLD:]
        ]
        return (*([f"... {len(steps) - _TOLD} earlier messages"] if len(steps) > _TOLD else []), *lines)


def _gist(message: Any) -> str:
    match message:
        case m.LaunchTask():
            return f"{_task(message)} on executor {message.executor_id}" + ", speculative" * message.speculative
        case m.CompletionEvent():
            return f"{_task(message.task)}: {message.reason.describe()}"
        case m.AskPermissionToCommitOutput():
            return _task(message)
        case m.SubmitTasks(task_set=task_set):
            partitions = fields_of(task_set)["partitions"]
            return f"stage {task_set.stage_id}.{task_set.stage_attempt}, partitions {partitions}"
        case m.JobRequest():
            return f"job {message.job_id} ({message.properties.name})"
        case m.ExecutorLost():
            return f"executor {message.executor_id}: {message.reason.description}"
    return " ".join(f"{name}={value}" for name, value in fields_of(message).items())


def _task(task: m.LaunchTask | m.AskPermissionToCommitOutput) -> str:
    return f"task {task.task_id} (stage {task.stage_id}.{task.stage_attempt}, partition {task.partition})"
