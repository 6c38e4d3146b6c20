"""Fills in what old versions of Spark did not log, and what a busy driver dropped, from the events around it."""

from collections import defaultdict
from itertools import accumulate, pairwise
from math import ceil
from statistics import median_low

from sparksim.eventlog.recording import LogExecutor, LogJob, LogStage, Recording, Task
from sparksim.policies import SparkConf, settings
from sparksim.support.errors import some


def date_jobs(log: Recording, undated: list[LogJob]) -> None:
    """Before Spark 1.3 a job's start has no time, and is known only to follow the event before it."""
    for job in undated:
        starts = (attempt.submitted or 0 for stage in log.stages_of(job) for attempt in stage.attempts.values())
        job.submitted = min((start for start in starts if start >= job.submitted), default=job.submitted)
        job.finished = job.finished and max(job.finished, job.submitted)
    if undated:
        log.guesses.append("Jobs have no times in this log, so each lasts as long as its stages.")


def link_stages(log: Recording, unlinked: set[int]) -> None:
    """Before Spark 1.4 neither a stage nor an RDD names its parents."""
    linked = False
    for job in log.jobs.values():
        ran = [stage for stage in log.stages_of(job) if stage.id in unlinked and stage.tasks]
        unlinked.difference_update(job.stages)
        ran.sort(key=_start)
        ends = {stage.id: stage.attempts[min(stage.attempts)].end for stage in ran if stage.writes_shuffle}
        for index, stage in enumerate(ran):
            start = _start(stage)
            ended = [each for each in ran[:index] if ends.get(each.id, start + 1) <= start]
            grandparents = {parent for each in ended for parent in each.parents}
            stage.parents = tuple(sorted(each.id for each in ended if each.id not in grandparents))
            linked |= bool(ended)
            chain = sorted(stage.rdds, reverse=True)  # an RDD is made after those that it reads
            stage.rdds = (*(rdd._replace(parents=(parent.id,)) for rdd, parent in pairwise(chain)), *chain[-1:])
        if ran and job.status == "succeeded":  # before 1.2 a stage was numbered ahead of its parents
            order = {stage.id: index for index, stage in enumerate(ran)}
            job.stages = tuple(sorted(job.stages, key=lambda stage: order.get(stage, -1)))
    if linked:
        log.guesses.append("Stages name no parents in this log, so each waits for those of its job that had ended.")


def end_jobs(log: Recording) -> None:
    """A job whose last stage succeeded has ended. If a later job's end is logged, its own was dropped."""
    latest = max((job.finished or 0 for job in log.jobs.values()), default=0)
    ended = []
    for job in log.jobs.values():
        final = log.stages.get(job.stages[-1]) if job.stages and job.finished is None else None
        last = final.attempts[max(final.attempts)] if final and final.attempts else None
        if last and last.finished and not last.failed and job.submitted <= last.finished < latest:
            job.finished, job.status = last.finished, "succeeded"
            ended.append(f"job-{job.id}")
    if ended:
        log.guesses.append(f"A job whose end was dropped from the log ({some(ended, 4)}) ended with its last stage.")


def add_executors(log: Recording, block_managers: dict[str, int]) -> None:
    """Logs before Spark 1.3 do not announce executors, and later ones can drop the event."""
    ran: dict[str, list[Task]] = defaultdict(list)
    for task in log.tasks.values():
        if task.executor not in log.executors:
            ran[task.executor].append(task)
    conf = SparkConf(log.conf)
    sizes = [executor.cores for executor in log.executors.values()]
    for executor, tasks in ran.items():
        # Half of each task, since the ends of tasks overlap their successors.
        changes = [(task.launched, 1) for task in tasks]
        changes += [((task.launched + (task.finished or task.launched)) // 2 + 1, -1) for task in tasks]
        needed = ceil(max(accumulate(change for _, change in sorted(changes))) * conf[settings.TASK_CPUS])
        cores = int(log.conf.get(settings.EXECUTOR_CORES.key, 0)) or median_low(sizes or [needed])
        first_task = min(task.launched for task in tasks)
        added = min(block_managers.get(executor, first_task), first_task)
        log.executors[executor] = LogExecutor(executor, tasks[0].host, max(1, cores), added)
    if ran:
        log.guesses.append(
            f"An executor that the log does not announce ({some(list(ran), 4)}) joins with its block manager, or "
            "else its first task."
        )


def _start(stage: LogStage) -> int:
    first = stage.attempts[min(stage.attempts)]
    return first.submitted or min(task.launched for task in stage.tasks)
