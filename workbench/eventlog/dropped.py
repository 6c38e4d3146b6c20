"""Counts the events that a log should have and does not. Spark drops them when its listeners fall behind."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from sparksim.eventlog.recording import LogStage, Recording, StageAttempt
from sparksim.support.errors import some


@dataclass
class Dropped:
    """What the reader saw of dropped events, which the Recording does not show once its gaps are filled."""

    task_starts: int = 0  # that are in the log
    stray_tasks: int = 0  # of which the log never describes the stage
    task_ids_unused: int = 0  # by tasks that could not be serialized
    stage_starts: set[int] = field(default_factory=set)
    stage_ends: set[int] = field(default_factory=set)
    job_starts: set[int] = field(default_factory=set)
    job_ends: set[int] = field(default_factory=set)
    executors: list[str] = field(default_factory=list)

    def note(self, log: Recording) -> str | None:
        missing = "; ".join(self._missing(log))
        if not missing:
            return None
        return (
            f"Events were dropped from the log: {missing}. The usual cause is a full listener queue, so raise "
            "spark.scheduler.listenerbus.eventqueue.capacity. Figures that rest on those events are estimates."
        )

    def _missing(self, log: Recording) -> Iterator[str]:
        absent = ends = 0
        for stage in log.stages.values():
            for attempt in stage.attempts.values():
                unseen, unended = _without_success(stage, attempt)
                absent, ends = absent + unseen, ends + unended
        # Spark numbers its tasks from 0, so a gap is a task too, if only one that failed or whose job is gone.
        gaps = max(log.tasks, default=-1) + 1 - len(log.tasks) - self.task_ids_unused
        unrun = _unrun_stages(log, tasks_are_missing=gaps > absent)
        absent = max(gaps, absent + max(self.stray_tasks, sum(stage.task_count for stage in unrun)))
        tasks = len(log.tasks) + absent
        if absent:
            yield f"those of {absent:,} of {tasks:,} tasks"
        if ends:
            yield f"the ends of {ends:,} of {tasks:,} tasks"
        # A log with no starts at all was thinned on purpose, and loses nothing by it.
        if 0 < self.task_starts < len(log.tasks):
            yield f"the starts of {len(log.tasks) - self.task_starts:,} of {tasks:,} tasks"
        # A job that Spark refuses takes an id too, so only missing tasks show that a missing job ran.
        unseen_jobs = {job - 1 for job in log.jobs if absent and job and job - 1 not in log.jobs} - self.job_starts
        for what, ids in (
            ("all of stage", {stage.id for stage in unrun}),
            ("the start of stage", self.stage_starts),
            ("the end of stage", self.stage_ends),
            ("all of the job or jobs just before job", {job + 1 for job in unseen_jobs}),
            ("the start of job", self.job_starts),
            ("the end of job", self.job_ends),
            ("the arrival of executor", self.executors),
        ):
            if ids:
                yield f"{what}{'s' * (len(ids) > 1)} {some([str(each) for each in sorted(ids)], 5)}"


def _without_success(stage: LogStage, attempt: StageAttempt) -> tuple[int, int]:
    """Of the tasks that a successful attempt needed, how many have no event, and how many have a start and no end."""
    if attempt.finished is None or attempt.failed:
        return 0, 0
    done = {task.index for task in attempt.tasks if task.succeeded}
    running = {task.index for task in attempt.tasks if task.finished is None} - done
    lacking = attempt.task_count - len(done)
    if lacking > 0 and len(stage.attempts) > 1:  # an older attempt's task may finish a partition for this one (TSM-12)
        older = (task for task in stage.tasks if task.stage_attempt < attempt.number and task.succeeded)
        lacking -= sum((task.finished or 0) >= (attempt.submitted or 0) for task in older)
    ends = max(0, min(lacking, len(running)))
    return max(0, lacking - ends), ends


def _unrun_stages(log: Recording, *, tasks_are_missing: bool) -> list[LogStage]:
    """Stages with no event that must have run: Spark skips one only if an earlier stage computed its RDD."""
    computed = {stage.rdds[0].id for stage in log.stages.values() if stage.attempts and stage.rdds}
    unrun = {}
    for job in log.jobs.values():
        for stage in log.stages_of(job) if job.status == "succeeded" else ():
            if stage.task_count and stage.rdds and not stage.attempts:
                if stage.rdds[0].id not in computed or (tasks_are_missing and stage.id == job.stages[-1]):
                    unrun[stage.id] = stage
                computed.add(stage.rdds[0].id)
    return list(unrun.values())
