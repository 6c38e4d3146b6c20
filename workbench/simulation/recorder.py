"""Builds a Result from the stream of events."""

from collections import Counter
from collections.abc import Callable, Mapping
from itertools import chain
from operator import itemgetter
from typing import Any

from sparksim import messages as m
from sparksim.actors.runtime import ListenerBus
from sparksim.messages import SECOND
from sparksim.policies import ResourceProfileManager
from sparksim.simulation.result import ExecutorRow, JobRow, Result, StageRow, TaskRow
from sparksim.support.errors import Livelock
from sparksim.support.forking import Archive, Numbers

# Spark retries some things without limit. Past these, a run counts as going round in circles.
MAX_TASK_ATTEMPTS = 100_000
MAX_STAGE_ATTEMPTS = 5_000
MAX_BARRIER_CHECKS = 20_000

_LOCALITY = [level.name for level in m.TaskLocality]
_WHO_AND_WHERE = itemgetter("task_id", "stage_id", "stage_attempt", "partition", "attempt", "executor_id", "host")
_new_row = tuple.__new__


class Recorder:
    def __init__(self, bus: ListenerBus) -> None:
        self.jobs: Archive[int, JobRow] = Archive()
        self.stages: Archive[tuple[int, int], StageRow] = Archive()
        self.executors: dict[str, ExecutorRow] = {}
        # Of those, the ones that have not ended or gone.
        self.active_jobs: dict[int, None] = {}
        self.live_hosts: dict[str, str] = {}  # by executor
        self.running: dict[int, m.LaunchTask] = {}
        # The executors that get no more tasks, each with the cause.
        self.inactive: dict[str, str] = {}
        # The resource profile of each executor and stage that has another than the default.
        self.executor_profiles: dict[str, int] = {}
        self._stage_profiles: dict[int, int] = {}
        self._last_time = 0
        self.tasks_ended = 0
        # By stage id.
        self._tasks: Archive[int, list[TaskRow]] = Archive()
        self._resubmitted: list[int] = []
        self._barrier_checks: Counter[int] = Counter()
        # A job skipped the stages that neither ran nor waited while it was active.
        self._sequence = Numbers(1)
        self._last_needed: Archive[int, int] = Archive()
        self._job_started: Archive[int, int] = Archive()
        handlers: dict[type[m.Event], Callable[[Any], object]] = {
            m.JobRequested: self._job_requested,
            m.SparkListenerJobStart: self._job_start,
            m.SparkListenerJobEnd: self._job_end,
            m.JobRefused: self._job_end,
            m.BarrierCheckFailed: self._barrier_check_failed,
            m.StageWaiting: self._stage_waiting,
            m.SparkListenerStageSubmitted: self._stage_submitted,
            m.SparkListenerStageCompleted: self._stage_completed,
            m.SparkListenerExecutorAdded: self._executor_added,
            m.SparkListenerExecutorRemoved: self._executor_removed,
            m.ExecutorDeactivated: self._executor_deactivated,
        }
        bus.subscribe(self._note_time, *handlers, m.PartitionCompleted)
        for kind, handler in handlers.items():
            bus.subscribe(handler, kind)
        bus.subscribe(self._task_start, m.BeginEvent)
        bus.subscribe(self._task_end, m.CompletionEvent)

    @property
    def last_time(self) -> int:
        ends = (round((task.finished or 0) * SECOND) for rows in self._tasks.values() for task in rows)
        return max([self._last_time, *ends, *(task.launch_time for task in self.running.values())])

    def result(
        self,
        unfinished: Callable[[JobRow], JobRow],
        unsubmitted: list[JobRow],
        labels: Mapping[int, int],
        profiles: ResourceProfileManager,
    ) -> Result:
        """`unfinished` fills in the row of a job that has not ended."""
        jobs = []
        for job_id, job in self.jobs.items():
            job = job if job.finished is not None else unfinished(self._with_skipped(job))
            jobs.append(
                job._replace(id=labels.get(job_id, job_id), stages=[*job.stages], skipped_stages=[*job.skipped_stages])
            )
        if labels:
            jobs.sort(key=lambda job: job.id or 0)
        times = [time for job in jobs for time in (job.submitted, job.finished) if time is not None]
        tasks = [*chain(*self._tasks.values()), *(_row(task, None, None) for task in self.running.values())]
        tasks.sort(key=itemgetter(0))
        if any(job.finished is None for job in jobs):
            times.append(self.last_time / SECOND)
        return Result(
            round(max(times) - min(times), 6) if times else 0.0,
            jobs + unsubmitted,
            list(self.stages.values()),
            tasks,
            list(self.executors.values()),
            list(self._resubmitted),
        ).with_profiles(profiles, self._stage_profiles, self.executor_profiles)

    def _note_time(self, event: m.Event) -> None:
        self._last_time = event.time

    def _job_requested(self, event: m.JobRequested) -> None:
        job_id = event.job_id
        self.active_jobs[job_id] = None
        self.jobs[job_id] = JobRow(job_id, event.properties.name, "running", event.seconds, None, None, [], [])

    def _job_start(self, event: m.SparkListenerJobStart) -> None:
        self._job_started[event.job_id] = next(self._sequence)
        self.jobs[event.job_id] = self.jobs[event.job_id]._replace(stages=[stage.stage_id for stage in event.stages])

    def _job_end(self, event: m.SparkListenerJobEnd | m.JobRefused) -> None:
        self.active_jobs.pop(event.job_id, None)
        job = self._with_skipped(self.jobs[event.job_id])
        self.jobs[event.job_id] = job._replace(status=event.status, finished=event.seconds, error=event.error)

    def _barrier_check_failed(self, event: m.BarrierCheckFailed) -> None:
        self._barrier_checks[event.job_id] += 1
        if self._barrier_checks[event.job_id] >= MAX_BARRIER_CHECKS:
            raise Livelock(
                f"a barrier stage needs {event.tasks} slots at once and the cluster has {event.slots}; "
                f"Spark has checked {MAX_BARRIER_CHECKS:,} times, and would go on checking"
            )

    def _with_skipped(self, job: JobRow) -> JobRow:
        started = self._job_started.get(-1 if job.id is None else job.id, 0)
        return job._replace(skipped_stages=[stage for stage in job.stages if self._last_needed.get(stage, 0) < started])

    def _stage_waiting(self, event: m.StageWaiting) -> None:
        self._last_needed[event.stage_id] = m.NEVER

    def _stage_submitted(self, event: m.SparkListenerStageSubmitted) -> None:
        stage = event.stage
        self._last_needed[stage.stage_id] = m.NEVER
        row = StageRow(stage.stage_id, stage.attempt, stage.rdd.name, stage.tasks, "running", event.seconds, None)
        self.stages[stage.stage_id, stage.attempt] = row
        self._tasks.setdefault(stage.stage_id, [])
        if stage.profile:
            self._stage_profiles[stage.stage_id] = stage.profile
        if stage.attempt >= MAX_STAGE_ATTEMPTS:
            raise Livelock(f"stage {stage.stage_id} has had {stage.attempt:,} attempts, and Spark would go on retrying")

    def _stage_completed(self, event: m.SparkListenerStageCompleted) -> None:
        key = event.stage.stage_id, event.stage.attempt
        self._last_needed[key[0]] = next(self._sequence)
        if (row := self.stages.get(key)) and row.finished is None:  # it can complete twice (DAG-25)
            status = "succeeded" if event.failure_reason is None else "failed"
            self.stages[key] = row._replace(status=status, finished=event.seconds, error=event.failure_reason)

    def _task_start(self, event: m.BeginEvent) -> None:
        task = event.task
        self.running[task.task_id] = task
        if task.attempt >= MAX_TASK_ATTEMPTS:
            raise Livelock(
                f"partition {task.partition} of stage {task.stage_id} has been launched {task.attempt:,} times, "
                "and Spark would go on retrying"
            )

    def _task_end(self, event: m.CompletionEvent) -> None:
        row = _row(event.task, event.finish_time / SECOND, type(event.reason).__name__)
        if self.running.pop(row.id, None):
            self.tasks_ended += 1
            self._tasks[row.stage].append(row)
        elif row.outcome == "Resubmitted":
            self._resubmitted.append(row.id)

    def _executor_added(self, event: m.SparkListenerExecutorAdded) -> None:
        self.executors[event.executor_id] = ExecutorRow(event.executor_id, event.host, event.cores, event.seconds, None)
        self.live_hosts[event.executor_id] = event.host
        if event.profile:
            self.executor_profiles[event.executor_id] = event.profile

    def _executor_deactivated(self, event: m.ExecutorDeactivated) -> None:
        self.inactive[event.executor_id] = event.cause

    def _executor_removed(self, event: m.SparkListenerExecutorRemoved) -> None:
        self.live_hosts.pop(event.executor_id, None)
        row = self.executors.get(event.executor_id)
        if row and row.removed is None:
            self.executors[row.id] = row._replace(removed=event.seconds, reason=event.reason.description)


def _row(task: m.LaunchTask, finished: float | None, outcome: str | None) -> TaskRow:
    # Past the message's attributes and the named tuple's own constructor, which each take twice as long.
    fields = task.__dict__
    when = _LOCALITY[fields["locality"]], fields["speculative"], fields["launch_time"] / SECOND, finished, outcome
    return _new_row(TaskRow, _WHO_AND_WHERE(fields) + when)
