"""Where Spark's own rules break an invariant. The model keeps each of these, and a check counts it without failing.

Each is recognised by the very steps that cause it, so that another fault with the same symptom is still reported.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, cast

from sparksim import messages as m
from sparksim.actors.runtime import address
from sparksim.checking.invariants.data import Derivation
from sparksim.checking.ledger import JobRecord, TaskSetRecord
from sparksim.checking.observer import on

if TYPE_CHECKING:
    from sparksim.checking.checker import Checker

ENDLESS_DENIALS = "endless-commit-denial-3.5"
HELD_STAGE = "stage-held-by-unstarted-job"


class KnownHangs:
    def __init__(self, checker: "Checker") -> None:
        self._ledger = checker.ledger
        self._exclusions = checker.exclusions
        self._local = checker.master.is_local
        # The task sets that the last round left in a locality wait.
        self._holding_out: set[TaskSetRecord] = set()
        self._stranded: set[tuple[TaskSetRecord, int]] = set()
        # By stage and partition: the latest attempt at the time of each success that is yet to be passed on.
        self._notices: dict[tuple[int, int], list[int]] = {}
        self._told_too_late: set[tuple[TaskSetRecord, int]] = set()

    @on(m.ResourceOffers, to=address.TASK_SCHEDULER)
    def _round_begins(self, _: m.ResourceOffers) -> None:
        self._holding_out.clear()

    @on(m.OfferDeclined)
    def _declined(self, event: m.OfferDeclined) -> None:
        if event.until is not None and event.until > event.time:
            self._holding_out.add(self._ledger.task_sets[event.stage_id, event.stage_attempt])

    @on(m.TaskSettled)
    def _settled(self, event: m.TaskSettled) -> None:
        copy = self._ledger.copies[event.task.task_id]
        record, index = copy.task_set, event.task.index
        if isinstance(event.reason, m.Resubmitted) and not record.zombie and record.done.get(index, copy) is None:
            self._stranded.add((record, index))

    @on(m.SparkListenerTaskEnd)
    def _task_ended(self, event: m.SparkListenerTaskEnd) -> None:
        task, latest = event.task, self._ledger.stages[event.task.stage_id].info.attempt
        if isinstance(event.reason, m.Success) and task.stage_attempt < latest:
            self._notices.setdefault((task.stage_id, task.partition), []).append(latest)

    @on(m.NotifyPartitionCompletion, to=address.TASK_SCHEDULER)
    def _told(self, notice: m.NotifyPartitionCompletion) -> None:
        pending = self._notices.get((notice.stage_id, notice.partition))
        meant_for, record = pending.pop(0) if pending else m.NEVER, self._ledger.live.get(notice.stage_id)
        if record and meant_for < record.task_set.stage_attempt and notice.partition in record.index_of:
            self._told_too_late.add((record, record.index_of[notice.partition]))

    def recognise(self, job: JobRecord) -> str | None:
        for info in job.stages:
            stage = self._ledger.stages[info.stage_id]
            record = self._ledger.task_sets.get((info.stage_id, stage.info.attempt))
            if stage.running and record and (defect := self._holding_up(record)):
                return defect
        return None

    def _holding_up(self, record: TaskSetRecord) -> str | None:
        if record.zombie == "all_done":
            if any((record, index) in self._told_too_late for index, winner in record.done.items() if winner is None):
                return "late-completion-notice"
        elif not record.zombie and record.waiting:
            if self._local and record in self._holding_out:
                return "local-mode-locality-wait"
            if record.task_set.barrier and not record.copies and record.done:
                return "barrier-partly-done"
            if all((record, index) in self._stranded for index in record.waiting):
                return "stranded-task"
            present = [executor for executor in self._ledger.executors.values() if not executor.removed]
            if not present and all(_was_killed(record, index) for index in record.waiting):
                return "killed-task-gets-no-executor"
            places = [
                [e for e in present if not self._exclusions.level(record.task_set, index, e.id, e.host)]
                for index in record.waiting
            ]
            if any(places) and all(executor.decommissioned for allowed in places for executor in allowed):
                return "excluded-beside-leaving-executor"
        return None


def _was_killed(record: TaskSetRecord, index: int) -> bool:
    """Dynamic allocation does not expect such a task to run again (DYN-3)."""
    regular = [copy for copy in record.copies.get(index, ()) if not copy.task.speculative]
    return bool(regular) and isinstance(regular[-1].end, m.TaskKilled)


def _compares_checksums(event: m.CompletionEvent) -> bool:
    output = event.task.binary and event.task.binary.output
    return isinstance(event.reason, m.Success) and isinstance(output, m.ShuffleDependency) and output.checksum


class KnownMixtures:
    def __init__(self, checker: "Checker") -> None:
        self._ledger = checker.ledger
        self._rules = checker.conf.rules
        # By stage id: how many tasks had launched when its last job ended.
        self._forgotten: dict[int, int] = {}
        # By stage id: the attempt whose changed checksum aborted its last job.
        self._cut_off_by: dict[int, tuple[int, int]] = {}
        # By stage id: the tasks whose results were taken, and those that a fetch failure should have aborted.
        self._taken: dict[int, list[int]] = {}
        self._condemned: set[int] = set()

    @on(m.SparkListenerJobEnd)
    def _job_ended(self, event: m.SparkListenerJobEnd) -> None:
        for info in self._ledger.jobs[event.job_id].stages:
            if self._ledger.stages[info.stage_id].jobs == {event.job_id}:
                self._forgotten[info.stage_id] = len(self._ledger.copies)
                if event.status == "failed" and (cause := self._ledger.completion) and _compares_checksums(cause):
                    self._cut_off_by[info.stage_id] = cause.task.stage_id, cause.task.stage_attempt

    @on(m.ResultAccepted)
    def _accepted(self, event: m.ResultAccepted) -> None:
        self._taken.setdefault(event.task.stage_id, []).append(event.task.task_id)

    @on(m.SparkListenerStageCompleted)
    def _stage_completed(self, event: m.SparkListenerStageCompleted) -> None:
        cause = self._ledger.completion
        if cause and cause.task.stage_id == event.stage.stage_id and isinstance(cause.reason, m.FetchFailed):
            source = next(s.rdd for s in event.stage.rdd.stage_shuffles() if s.shuffle_id == cause.reason.shuffle_id)
            if source.level is m.DeterministicLevel.INDETERMINATE:
                self._condemned.update(self._taken.get(event.stage.stage_id, ()))

    def recognise(self, old: Derivation, new: Derivation) -> str | None:
        *between, result = old.readers()
        if any(self._forgotten.get(task.stage_id, m.NEVER) <= new.task.task_id for task in between):
            return "stale-output-of-earlier-job"
        if any(self._cut_off_by.get(task.stage_id) == (new.task.stage_id, new.task.stage_attempt) for task in between):
            return "rollback-ends-with-its-job"
        if not self._rules.marks_rollbacks and result.task_id not in self._condemned:
            return "incomplete-rollback-3.5"
        return None


class KnownDefects:
    def __init__(self, checker: "Checker") -> None:
        self._checker = checker
        self._held_stages: set[int] = set()
        self.observers = self._hangs, self._mixtures = KnownHangs(checker), KnownMixtures(checker)

    def recognise(self, invariant: str, evidence: Mapping[str, Any]) -> str | None:
        if invariant == "retries-end":
            return ENDLESS_DENIALS if self._outlives_a_finished_job(evidence["task_set"]) else None
        if invariant == "cancellation-stops-work" and "stage" in evidence and self._is_held(evidence["stage"]):
            self._held_stages.add(evidence["stage"].stage_id)
            return HELD_STAGE
        if invariant == "every-job-ends":
            if ENDLESS_DENIALS in self._checker.defects:
                return ENDLESS_DENIALS  # the run was given up
            if any(map(self._was_aborted_while_held, evidence["job"].stages)):
                return HELD_STAGE
            return self._hangs.recognise(evidence["job"])
        if invariant == "one-version-of-each-output":
            return self._mixtures.recognise(*evidence["versions"])
        return None

    def _is_held(self, stage: m.StageInfo) -> bool:
        """Whether a job that got no further than its barrier check may have built this stage."""
        requests = [job.request for job in self._checker.ledger.jobs.values() if job.request and not job.stages]
        rdds = [
            r.rdd if isinstance(r, m.JobSubmitted) else cast("m.MapStageSubmitted", r).shuffle.rdd for r in requests
        ]
        shuffles: set[int] = set()
        for rdd in rdds:
            fresh = [shuffle for shuffle in rdd.stage_shuffles() if shuffle.shuffle_id not in shuffles]
            shuffles.update(shuffle.shuffle_id for shuffle in fresh)
            rdds += [shuffle.rdd for shuffle in fresh]
        return stage.shuffle_id in shuffles

    def _was_aborted_while_held(self, stage: m.StageInfo) -> bool:
        ledger = self._checker.ledger
        record = ledger.task_sets.get((stage.stage_id, ledger.stages[stage.stage_id].info.attempt))
        return stage.stage_id in self._held_stages and record is not None and record.zombie == "aborted"

    def _outlives_a_finished_job(self, record: TaskSetRecord) -> bool:
        """Spark 3.5 kills the tasks of a finished result stage, but leaves its retry's task set live (TSM-16)."""
        job = self._checker.ledger.jobs[record.task_set.priority]
        stays_live = not self._checker.conf.rules.killing_makes_zombies
        return stays_live and job.status == "succeeded" and record.task_set.stage_attempt > 0
