"""What a log says happened, in the shape of a simulated run's result."""

from sparksim.eventlog.inference.jobs import job_name
from sparksim.eventlog.profiles import LoggedProfiles
from sparksim.eventlog.recording import LogJob, LogStage, Recording
from sparksim.policies import SparkConf
from sparksim.policies.versions import nearest_modelled
from sparksim.simulation.result import ExecutorRow, JobRow, Result, StageRow, TaskRow

# Spark's own messages can quote data, so they are not passed on.
_ERRORS = {"failed": "it failed", "cancelled": "it was cancelled", "stuck": "the log ends before it does"}


def recorded_result(log: Recording, horizon: int) -> Result:
    """The makespan runs to `horizon`, so it leaves out unfinished jobs that came after the last whole one."""

    def at(time: int) -> float:
        return (time - log.started) / 1000

    def maybe(time: int | None) -> float | None:
        return None if time is None else at(time)

    jobs = [
        JobRow(
            job.id,
            job_name(job.id),
            job.status,
            at(job.submitted),
            maybe(job.finished),
            _ERRORS.get(job.status),
            list(job.stages),
            _skipped(log, job),
        )
        for _, job in sorted(log.jobs.items())
    ]
    stages = [
        StageRow(
            stage.id,
            attempt.number,
            f"stage-{stage.id}",
            attempt.task_count,
            "stuck" if attempt.finished is None else "failed" if attempt.failed else "succeeded",
            at(
                attempt.submitted or min((task.launched for task in attempt.tasks), default=attempt.finished or horizon)
            ),
            maybe(attempt.finished),
        )
        for stage in log.stages.values()
        for attempt in stage.attempts.values()
    ]
    stages.sort(key=lambda row: (row.submitted, row.id))
    tasks = [
        TaskRow(
            task.id,
            task.stage,
            task.stage_attempt,
            task.index if task.partition is None else task.partition,
            task.attempt,
            task.executor,
            task.host,
            task.locality,
            task.speculative,
            at(task.launched),
            maybe(task.finished),
            task.outcome,
        )
        for _, task in sorted(log.tasks.items())
    ]
    executors = [
        ExecutorRow(each.id, each.host, each.cores, at(each.added), maybe(each.removed), each.reason)
        for each in log.executors.values()
    ]
    makespan = max(0, horizon - min(job.submitted for job in log.jobs.values())) / 1000
    tail = max(0, (log.ended or 0) - horizon) / 1000
    profiles = LoggedProfiles(log, SparkConf(log.conf, nearest_modelled(log.release or (3,))))
    return Result(makespan, jobs, stages, tasks, executors, list(log.resubmitted), stops_after=tail).with_profiles(
        profiles,
        {stage.id: profiles.number(stage.profile) for stage in log.stages.values() if stage.profile},
        {executor.id: profiles.number(executor.profile) for executor in log.executors.values()},
    )


def _skipped(log: Recording, job: LogJob) -> list[int]:
    """The stages that the job did not need. One that a failed job never reached is not among them."""

    def ran(stage: LogStage) -> bool:
        return any(attempt.finished is None or attempt.finished >= job.submitted for attempt in stage.attempts.values())

    stages = log.stages_of(job)
    needed = {stage.id for stage in stages if ran(stage)}
    if job.status != "succeeded":
        for stage in stages:
            if stage is stages[-1] or needed.intersection(stage.parents):
                needed.add(stage.id)
    return [stage.id for stage in stages if stage.id not in needed]
