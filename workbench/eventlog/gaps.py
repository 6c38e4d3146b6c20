"""Fills in what old versions of Spark did not log, and what a busy driver dropped, from the events around it."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate, count, pairwise
from math import ceil
from statistics import median_low

from sparksim.eventlog.dropped import Dropped
from sparksim.eventlog.recording import LogExecutor, LogJob, LogStage, Recording, Task
from sparksim.policies import SparkConf, settings
from sparksim.policies.conf import MAX_DEVICES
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


def unstarted_jobs(log: Recording) -> Iterator[tuple[int, int, list[int]]]:
    """The id, time and stages of each job whose start was dropped, going by the stages that no job lists."""
    listed = {stage for job in log.jobs.values() for stage in job.stages}
    jobless = {stage.id: stage for stage in log.stages.values() if stage.id not in listed and stage.tasks}
    read = {parent for stage in jobless.values() for parent in stage.parents}
    for final in sorted(jobless.keys() - read):
        stages = {final}
        for stage in sorted(jobless, reverse=True):  # a stage is numbered after its parents
            if stage in stages:
                stages.update(parent for parent in jobless[stage].parents if parent < stage)
        earlier = max((job.id for job in log.jobs.values() if job.stages and job.stages[-1] < final), default=-1)
        job_id = next(each for each in count(earlier + 1) if each not in log.jobs)
        yield job_id, min(_start(jobless[stage]) for stage in stages & jobless.keys()), sorted(stages)


def end_jobs(log: Recording, dropped: Dropped, latest: int) -> None:
    """A stage ends with its last task or its job, and a job with its last stage.

    Where the log goes on without saying so, the event was dropped.
    """
    for job in log.jobs.values():
        for stage in log.stages_of(job):
            last = stage.attempts[max(stage.attempts)] if stage.attempts else None
            if last and last.finished is None and last.end:
                is_whole = len({task.index for task in last.tasks if task.succeeded}) == last.task_count
                if is_whole and last.end < latest:
                    last.finished = last.end
                elif job.status == "succeeded" and stage.id == job.stages[-1]:
                    last.finished = job.finished
                else:
                    continue
                dropped.stage_ends.add(stage.id)
            if job.finished is None and stage.id == job.stages[-1] and last and last.finished and not last.failed:
                goes_on = last.finished < latest or log.ended is not None
                if goes_on and job.submitted <= last.finished:
                    job.finished, job.status = last.finished, "succeeded"
                    dropped.job_ends.add(job.id)
    if ended := [f"job-{job}" for job in sorted(dropped.job_ends)]:
        log.guesses.append(f"A job whose end was dropped from the log ({some(ended, 4)}) ended with its last stage.")


def match_profiles(log: Recording) -> None:
    """Gives the default to whatever names a profile that is not logged, and each profile what its executors had."""
    users: list[LogStage | LogExecutor] = [*log.stages.values(), *log.executors.values()]
    if unknown := [user for user in users if user.profile and user.profile not in log.profiles]:
        log.guesses.append("What has a resource profile that the log does not describe is given the default one.")
        for user in unknown:
            user.profile = 0
    if list(log.executors) == ["driver"]:  # local mode offers no custom resources
        log.conf = {key: value for key, value in log.conf.items() if not settings.custom_resource(key)}
        return
    used = {user.profile for user in users}
    log.profiles = {number: profile for number, profile in sorted(log.profiles.items()) if number in used}
    # Discovery can find more GPUs than were asked for, and Spark uses them all.
    for number, executor in {each.profile: each for each in reversed(log.executors.values())}.items():
        resources = {name: count for name, count in executor.resources.items() if 0 < count <= MAX_DEVICES}
        if number:
            log.profiles[number].executor.update(resources)
        else:
            log.conf |= {settings.resource_amount("executor", name).key: str(n) for name, n in resources.items()}


def add_executors(log: Recording, dropped: Dropped, block_managers: dict[str, int]) -> None:
    """Logs before Spark 1.3 do not announce executors, and later ones can drop the event."""
    ran: dict[str, list[Task]] = defaultdict(list)
    for task in log.tasks.values():
        if task.executor not in log.executors:
            ran[task.executor].append(task)
    conf = SparkConf(log.conf)
    sizes = [executor.cores for executor in log.executors.values()]
    if sizes:
        dropped.executors = list(ran)
    for executor, tasks in ran.items():
        # Half of each task, since the ends of tasks overlap their successors.
        changes = [(task.launched, 1) for task in tasks]
        changes += [((task.launched + (task.finished or task.launched)) // 2 + 1, -1) for task in tasks]
        needed = ceil(max(accumulate(change for _, change in sorted(changes))) * conf[settings.TASK_CPUS])
        cores = int(log.conf.get(settings.EXECUTOR_CORES.key, 0)) or median_low(sizes or [needed])
        first_task = min(task.launched for task in tasks)
        added = min(block_managers.get(executor, first_task), first_task)
        profile = log.stages[tasks[0].stage].profile if conf[settings.DYNAMIC_ALLOCATION] else 0
        cores = log.profiles[profile].executor.get("cores", cores) if profile else cores
        log.executors[executor] = LogExecutor(executor, tasks[0].host, max(1, cores), added, profile=profile)
    if ran:
        log.guesses.append(
            f"An executor that the log does not announce ({some(list(ran), 4)}) joins with its block manager, or "
            "else its first task."
        )


def _start(stage: LogStage) -> int:
    first = stage.attempts[min(stage.attempts)]
    return first.submitted or min(task.launched for task in stage.tasks)
