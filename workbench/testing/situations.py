"""Which of the scheduler's awkward situations a run reached, so that a search which finds nothing means something."""

from sparksim import messages as m
from sparksim.actors.runtime import address
from sparksim.checking.ledger import Ledger
from sparksim.checking.observer import on

_BY_EVENT: dict[type[m.Event], str] = {
    m.PartitionCompleted: "partition finished by an old attempt",
    m.MapOutputDropped: "stale map output dropped",
    m.MapOutputsUnregistered: "map output lost",
    m.MapOutputMoved: "map output migrated",
    m.StageRolledBack: "stage rolled back",
    m.BarrierCheckFailed: "barrier short of slots",
    m.SparkListenerExecutorExcludedForStage: "executor excluded for a stage",
    m.SparkListenerExecutorExcluded: "executor excluded for the application",
    m.ExecutorTargetChanged: "executor target changed",
}
_BY_END: dict[type[m.TaskEndReason], str] = {
    m.ExceptionFailure: "task threw",
    m.FetchFailed: "fetch failed",
    m.ExecutorLostFailure: "task lost with its executor",
    m.Resubmitted: "map task resubmitted",
    m.TaskKilled: "task killed",
    m.TaskCommitDenied: "commit denied",
    m.TaskResultLost: "result lost",
}
SITUATIONS = (
    *("task retry", "stage retry", "zombie task set with tasks running", "stale result", "stale fetch failure"),
    *("result overtaken by its executor's loss", "speculative copy", "locality wait", "stage shared by jobs"),
    *("barrier retry", "executor lost", "executor decommissioned", "idle executor released", "heartbeat timeout"),
    *("job failed", "job cancelled"),
    *_BY_END.values(),
    *_BY_EVENT.values(),
)


class Situations:
    def __init__(self, ledger: Ledger) -> None:
        self.reached: set[str] = set()
        self._ledger = ledger

    def _note(self, situation: str, reached: object = True) -> None:
        if reached:
            self.reached.add(situation)

    @on(*_BY_EVENT)
    def _event(self, event: m.Event) -> None:
        self._note(_BY_EVENT[type(event)])

    @on(m.TaskLaunched)
    def _launched(self, event: m.TaskLaunched) -> None:
        self._note("speculative copy" if event.task.speculative else "task retry", event.task.attempt)

    @on(m.TaskSettled)
    def _settled(self, event: m.TaskSettled) -> None:
        self._note(_BY_END.get(type(event.reason), ""), type(event.reason) in _BY_END)

    @on(m.CompletionEvent, to=address.TASK_SCHEDULER)
    def _result_thread(self, event: m.CompletionEvent) -> None:
        self._note("result overtaken by its executor's loss", self._ledger.copies[event.task.task_id].end)

    @on(m.TaskSetAdded)
    def _task_set_added(self, event: m.TaskSetAdded) -> None:
        task_set = event.task_set
        if (task_set.stage_id, task_set.stage_attempt - 1) in self._ledger.task_sets:
            self._note("stage retry")
            self._note("barrier retry", task_set.barrier)

    @on(m.TaskSetZombie)
    def _zombie(self, event: m.TaskSetZombie) -> None:
        record = self._ledger.task_sets[event.stage_id, event.stage_attempt]
        self._note("zombie task set with tasks running", record.running)

    @on(m.SparkListenerTaskEnd)
    def _task_ended(self, event: m.SparkListenerTaskEnd) -> None:
        if event.task.stage_attempt < self._ledger.stages[event.task.stage_id].info.attempt:
            self._note("stale result", isinstance(event.reason, m.Success))
            self._note("stale fetch failure", isinstance(event.reason, m.FetchFailed))

    @on(m.TaskSetHeldOut)
    def _declined(self, event: m.TaskSetHeldOut) -> None:
        self._note("locality wait", event.cause == "locality_wait")

    @on(m.SparkListenerStageSubmitted)
    def _stage_submitted(self, event: m.SparkListenerStageSubmitted) -> None:
        self._note("stage shared by jobs", len(self._ledger.stages[event.stage.stage_id].jobs) > 1)

    @on(m.SparkListenerJobEnd, m.JobRefused)
    def _job_ended(self, event: m.SparkListenerJobEnd | m.JobRefused) -> None:
        self._note(f"job {event.status}", event.status != "succeeded")

    @on(m.SparkListenerExecutorRemoved)
    def _removed(self, event: m.SparkListenerExecutorRemoved) -> None:
        self._note("executor lost", isinstance(event.reason, m.ExecutorExited | m.ExecutorProcessLost))

    @on(m.ExecutorDeactivated)
    def _deactivated(self, event: m.ExecutorDeactivated) -> None:
        self._note("executor decommissioned", event.cause == "decommissioning")

    @on(m.KillExecutors, m.DecommissionExecutors, by=address.ALLOCATION_MANAGER)
    def _released(self, _: m.Message) -> None:
        self._note("idle executor released")

    @on(m.RemoveExecutor, by=address.HEARTBEAT_RECEIVER)
    def _timed_out(self, _: m.RemoveExecutor) -> None:
        self._note("heartbeat timeout")
