"""The known defects by which a job never ends."""

from collections import Counter
from typing import TYPE_CHECKING

from sparksim import messages as m
from sparksim.actors.runtime.address import SCHEDULER_BACKEND, TASK_SCHEDULER
from sparksim.checking.defects.leftovers import HELD_STAGE, KnownLeftovers
from sparksim.checking.ledger import CopyRecord, ExecutorRecord, JobRecord, TaskSetRecord
from sparksim.checking.observer import after, on
from sparksim.policies import settings

if TYPE_CHECKING:
    from sparksim.checking.checker import Checker

STRANDED = "stranded-task"
LATE_RESUBMISSION = "late-resubmission"

# A task set, and the index of one of its tasks.
_Task = tuple[TaskSetRecord, int]


class KnownHangs:
    def __init__(self, checker: "Checker", leftovers: KnownLeftovers) -> None:
        self._ledger = checker.ledger
        self._conf = checker.conf
        self._exclusions = checker.exclusions
        self._profiles = checker.profiles
        self._local = checker.master.is_local
        self._held_stages = leftovers.held_stages
        # In local mode: the level of each task set that the last round left waiting, if no other round is owed.
        self._holding_out: dict[TaskSetRecord, m.TaskLocality] = {}
        # By stage and partition: the latest attempt at the time of each success that is yet to be passed on.
        self._notices: dict[tuple[int, int], list[int]] = {}
        # The tasks that such a notice marked done, each with the attempt that the notice was meant for.
        self._told: dict[_Task, int] = {}
        # The executor whose loss, with its files, the task sets are hearing of.
        self._losing: str | None = None
        # The tasks of which a failed copy was resubmitted as if it had written output.
        self._miscounted: set[_Task] = set()
        self._resubmissions: Counter[_Task] = Counter()
        # The copies that a live task set has resubmitted, until the DAGScheduler hears of it.
        self._resubmitted: set[CopyRecord] = set()
        # By stage, attempt and partition: what such news made pending when it came after its own attempt was over.
        self._late: set[tuple[int, int, int]] = set()
        # Oldest first.
        self._requeued: dict[TaskSetRecord, list[int]] = {}
        self._executors_wanted: dict[int, int] = {}
        # The tasks that were launched and not queued again, and whether any was queued since the last full round.
        self._dequeued: set[_Task] = set()
        self._round_owed = False

    @on(m.ResourceOffers, m.SubmitTasks, to=TASK_SCHEDULER)
    def _round_is_due(self, message: m.ResourceOffers | m.SubmitTasks) -> None:
        self._holding_out.clear()
        self._round_owed = isinstance(message, m.SubmitTasks) or (self._round_owed and not message.full)

    @on(m.TaskLaunched)
    def _launched(self, event: m.TaskLaunched) -> None:
        self._dequeued.add((self._ledger.task_sets[event.task.stage_id, event.task.stage_attempt], event.task.index))

    @on(m.StatusUpdate, to=SCHEDULER_BACKEND)
    def _status_update(self, update: m.StatusUpdate) -> None:
        if update.state is not m.TaskState.RUNNING:
            self._holding_out.clear()

    @on(m.TaskSetHeldOut)
    def _declined(self, event: m.TaskSetHeldOut) -> None:
        if self._local and event.until > event.time:
            self._holding_out[self._ledger.task_sets[event.stage_id, event.stage_attempt]] = event.allowed

    @on(m.TaskRequeued)
    def _task_requeued(self, event: m.TaskRequeued) -> None:
        self._holding_out.clear()
        record = self._ledger.task_sets[event.stage_id, event.stage_attempt]
        self._requeued.setdefault(record, []).append(event.index)
        self._dequeued.discard((record, event.index))
        self._round_owed = True

    @on(m.RequestExecutors, to=SCHEDULER_BACKEND)
    def _requested(self, request: m.RequestExecutors) -> None:
        self._executors_wanted[request.profile] = request.total

    @on(m.ExecutorLost, to=TASK_SCHEDULER)
    def _loss_begins(self, loss: m.ExecutorLost) -> None:
        host_stays = not isinstance(loss.reason, m.ExecutorDecommission)
        if not settings.outputs_outlive_executors(self._conf, host_stays=host_stays):
            self._losing = loss.executor_id

    @after(m.ExecutorLost, to=TASK_SCHEDULER)
    def _loss_is_over(self, _: m.ExecutorLost) -> None:
        self._losing = None

    @on(m.TaskSettled)
    def _settled(self, event: m.TaskSettled) -> None:
        if isinstance(event.reason, m.Resubmitted) and event.task.executor_id == self._losing:
            copy = self._ledger.copies[event.task.task_id]
            record, index = task = copy.task_set, event.task.index
            failed = copy.end is not None and not isinstance(copy.end, m.Success)
            if index in record.done and not record.zombie:
                self._resubmissions[task] += 1
                self._resubmitted.add(copy)
                if failed and task in self._told:
                    self._miscounted.add(task)

    @on(m.SparkListenerTaskEnd)
    def _task_ended(self, event: m.SparkListenerTaskEnd) -> None:
        task, stage = event.task, self._ledger.stages[event.task.stage_id]
        latest, succeeded = stage.info.attempt, isinstance(event.reason, m.Success)
        if succeeded and task.stage_attempt < latest and not stage.disowns(task, self._conf.rules):
            self._notices.setdefault((task.stage_id, task.partition), []).append(latest)

    @on(m.PartitionPendingAgain)
    def _pending_again(self, event: m.PartitionPendingAgain) -> None:
        task, copy = event.task, self._ledger.copies[event.task.task_id]
        if copy in self._resubmitted:
            self._resubmitted.remove(copy)
            if task.stage_attempt < (latest := self._ledger.stages[task.stage_id].info.attempt):
                self._late.add((task.stage_id, latest, task.partition))

    def was_resubmitted_in_time(self, task: m.LaunchTask) -> bool:
        """Whether its task set was still live then, so that only the news of it is late."""
        return (task.stage_id, self._ledger.stages[task.stage_id].info.attempt, task.partition) in self._late

    @on(m.NotifyPartitionCompletion, to=TASK_SCHEDULER)
    def _notified(self, notice: m.NotifyPartitionCompletion) -> None:
        if pending := self._notices.get((notice.stage_id, notice.partition)):
            meant_for, record = pending.pop(0), self._ledger.live.get(notice.stage_id)
            if record and (index := record.index_of.get(notice.partition)) is not None and index not in record.done:
                self._told[record, index] = meant_for

    def recognise(self, job: JobRecord) -> str | None:
        """Each of the job's running stages must be held up by a known defect, or one would hide a fault beside it."""
        stages = [self._ledger.stages[info.stage_id] for info in job.stages]
        records = [self._ledger.task_sets.get((s.info.stage_id, s.info.attempt)) for s in stages if s.running]
        defects = [self._holding_up(record) if record else None for record in records]
        return defects[0] if defects and all(defects) else None

    def _holding_up(self, record: TaskSetRecord) -> str | None:
        if record.zombie == "aborted" and record.task_set.stage_id in self._held_stages:
            return HELD_STAGE
        if record.zombie == "all_done":
            pending = self._ledger.stages[record.task_set.stage_id].pending
            causes = [self._left_pending(record, partition) for partition in sorted(pending)]
            return causes[0] if causes and all(causes) else None
        if record.zombie or not record.waiting:
            return None
        if self._round_owed or any((record, index) in self._dequeued for index in record.waiting):
            return None  # in each defect below, Spark does queue the task and make an offer
        present = [executor for executor in self._ledger.executors.values() if not executor.removed]
        if any(self._waits_for_locality(record, executor) for executor in present):
            return "local-mode-locality-wait"
        if record.task_set.barrier and not record.copies and any((record, i) in self._told for i in record.done):
            return "barrier-partly-done"
        queued = {index for index in record.waiting if not self._is_stranded(record, index)}
        if not queued:
            return STRANDED
        suitable = [each for each in present if self._profiles[record.task_set.profile].suits(each.profile)]
        if not suitable and self._needs_no_executor(record, queued):
            return "killed-task-gets-no-executor"
        if self._has_place(record, queued, present) and self._only_leavers_would_do(record, queued, suitable):
            leavers = self._has_place(record, queued, suitable)
            return (
                "excluded-beside-leaving-executor" if leavers else "excluded-beside-other-profile" if suitable else None
            )
        return None

    def _left_pending(self, record: TaskSetRecord, partition: int) -> str | None:
        """Why the stage still waits for this partition, now that its task set is done."""
        task_set = record.task_set
        if self._told.get((record, record.index_of.get(partition, -1)), m.NEVER) < task_set.stage_attempt:
            return "late-completion-notice"
        return LATE_RESUBMISSION if (task_set.stage_id, task_set.stage_attempt, partition) in self._late else None

    def _waits_for_locality(self, record: TaskSetRecord, executor: ExecutorRecord) -> bool:
        """Whether the last round had to refuse the one executor, and no other round is owed (LOC-3, BE-3)."""
        if (allowed := self._holding_out.get(record)) is None:
            return False
        task_set = record.task_set

        def must_wait(index: int) -> bool:
            wishes = task_set.locations[index] if task_set.locations else ()
            near = any(
                wish.executor_id == executor.id or (wish.host == executor.host and allowed >= m.TaskLocality.NODE_LOCAL)
                for wish in wishes
            )
            return (bool(wishes) and not near) or self._is_excluded(record, index, executor)

        return (any if task_set.barrier else all)(map(must_wait, record.waiting))

    def _is_stranded(self, record: TaskSetRecord, index: int) -> bool:
        return self._uncounted_copies(record, index) > 0

    def miscount_allows(self, task: m.LaunchTask) -> bool:
        """The miscount that strands a task also hides a copy that is running, so that another is launched."""
        record = self._ledger.task_sets[task.stage_id, task.stage_attempt]
        counted = len(record.under_way[task.index]) - self._uncounted_copies(record, task.index)
        return 0 <= counted <= task.speculative

    def _uncounted_copies(self, record: TaskSetRecord, index: int) -> int:
        """A success leaves one copy counted, and a resubmission takes one off. Below zero, none launches (TSM-14)."""
        successes = sum(isinstance(copy.end, m.Success) for copy in record.copies.get(index, ()))
        return self._resubmissions[record, index] - successes if (record, index) in self._miscounted else 0

    def _needs_no_executor(self, record: TaskSetRecord, queued: set[int]) -> bool:
        """Dynamic allocation does not expect a killed task to run again, so it asks for nothing (DYN-3)."""
        if self._executors_wanted.get(record.task_set.profile) or self._conf[settings.MIN_EXECUTORS]:
            return False
        regular = ([copy for copy in record.copies.get(index, ()) if not copy.task.speculative] for index in queued)
        return all(copies and isinstance(copies[-1].end, m.TaskKilled) for copies in regular)

    def _has_place(self, record: TaskSetRecord, queued: set[int], executors: list[ExecutorRecord]) -> bool:
        """Spark aborts only if the task on top of the queue has no place at all, usable or not (EXC-5)."""
        top = next((index for index in reversed(self._requeued.get(record, ())) if index in queued), min(queued))
        return not all(self._is_excluded(record, top, executor) for executor in executors)

    def _only_leavers_would_do(self, record: TaskSetRecord, queued: set[int], executors: list[ExecutorRecord]) -> bool:
        return all(e.decommissioned or self._is_excluded(record, index, e) for index in queued for e in executors)

    def _is_excluded(self, record: TaskSetRecord, index: int, executor: ExecutorRecord) -> bool:
        return self._exclusions.level(record.task_set, index, executor.id, executor.host) is not None
