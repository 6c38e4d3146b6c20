"""Infers which job waited for which. No event says so: it is read from the order of submissions and ends."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from math import inf

from sparksim.eventlog.inference.draft import Draft, Node, StageNode, Yaml, seconds
from sparksim.eventlog.inference.timers import Tick, find_timers
from sparksim.eventlog.recording import LogJob

_Caller = tuple[str | None, str | None]  # a job group and a pool, which each thread sets for itself
_MAX_AWAITED = 64  # the latest to end; the rest add nothing but bulk


def job_name(job_id: int) -> str:
    return f"job-{job_id}"


def infer_jobs(draft: Draft) -> list[Yaml]:
    calls = _calls(draft.jobs)
    awaited, due = _causes(draft, calls)
    entries = []
    for call in calls:
        job = draft.log.jobs[call.id]
        entry: Yaml = {"name": job_name(job.id), "id": job.id, **_target(draft, job)}
        before = awaited[job.id]
        if not before and job.id not in due:
            entry["at"] = draft.clock(call.submitted)
        else:
            names = [job_name(each) for each in sorted(each.id for each in before)]
            entry["after"] = names[0] if len(names) == 1 else names
            entry["at"] = draft.clock(due.get(job.id, 0))
            entry["delay"] = seconds(call.submitted - max(draft.log.started, due.get(job.id, 0), *map(_end, before)))
        if call.submitted < job.submitted:
            entry["submit_time"] = seconds(job.submitted - call.submitted)
            draft.guess("A job submitted after one with a higher id ({}) took its id just before that.", entry["name"])
        entry |= {key: value for key, value in (("pool", job.pool), ("group", job.group)) if value}
        if job.status == "cancelled":
            entry["cancel_after"] = seconds(_end(job) - job.submitted)
            draft.guess("The log does not say what cancelled {}, so that comes as long after its start.", entry["name"])
        if job.interrupt_on_cancel and job.status != "succeeded":
            entry["interrupt_on_cancel"] = True
        entries.append(entry)
    return entries


def _calls(jobs: list[LogJob]) -> list[LogJob]:
    """The jobs in the order of their ids, each dated when its thread took the id: before any later one's submission."""
    calls: list[LogJob] = []
    for job in sorted(jobs, key=lambda job: job.id, reverse=True):
        calls.append(
            replace(job, submitted=calls[-1].submitted) if calls and calls[-1].submitted < job.submitted else job
        )
    return calls[::-1]


def _causes(draft: Draft, calls: list[LogJob]) -> tuple[dict[int, list[LogJob]], dict[int, int]]:
    """By job id: the jobs that each waited for and, if a timer set it off, when it was due."""
    awaited, due = _awaited(draft, calls), {}
    streams: dict[str | None, list[LogJob]] = defaultdict(list)
    for job in calls:
        streams[job.batch and job.batch.stream].append(job)
    for stream, jobs in streams.items():
        timers = [ticks for ticks in find_timers(draft, jobs) if ticks]
        for thread in [jobs] if stream else ([job for tick in ticks for job in tick.jobs] for ticks in timers):
            awaited |= {job: before for job, before in _awaited(draft, thread).items() if before}
        for ticks in timers:
            for job, time, waits in _opening_jobs(ticks, awaited):
                due[job.id] = min(time, job.submitted)
                if not waits:
                    awaited[job.id] = []
    if any(awaited.values()):
        draft.guess("A job waits for those that ended before it was submitted, and then the driver pauses as recorded.")
    return awaited, due


def _opening_jobs(ticks: list[Tick], awaited: dict[int, list[LogJob]]) -> Iterator[tuple[LogJob, int, bool]]:
    """The jobs that follow none of their own tick, each with its time and whether it waits for earlier ticks.

    A timer waits for its last tick's jobs unless it was seen not to. Even then it waits if it has run out of threads.
    """
    ends = [max(job.finished or inf for job in tick.jobs) for tick in ticks]
    overlaps = any(tick.jobs[0].submitted < end for tick, end in zip(ticks[1:], ends, strict=False))
    for tick in ticks:
        own = {job.id for job in tick.jobs}
        for job in tick.jobs:
            if not any(each.id in own for each in awaited[job.id]):
                yield job, tick.due, not overlaps or any(_end(each) > tick.due for each in awaited[job.id])


def _target(draft: Draft, job: LogJob) -> Yaml:
    """The RDD that the job runs on, and how much of it."""
    final = draft.by_stage.get(job.stages[-1]) if job.stages else None
    if final is None:
        ran = [draft.by_stage[each] for each in job.stages if each in draft.by_stage] if job.finished is None else []
        parents = {parent for node in ran for parent in node.stage.parents}
        leaves: list[Node] = [node for node in ran if node.stage.id not in parents]
        if len(leaves) == 1:
            return {"rdd": leaves[0].name}
        # Either the job had no partitions, or the log ends while it is running several stages.
        draft.nodes.append(Node(f"end-of-{job_name(job.id)}", 1, shuffle=leaves))
        return {"rdd": draft.nodes[-1].name} | ({} if leaves else {"partitions": []})
    if final.stage.writes_shuffle or final.stage.id != job.stages[-1]:
        draft.nodes.append(Node(f"output-of-{job_name(job.id)}", 1, shuffle=[final]))
        return {"rdd": draft.nodes[-1].name, "map_stage": True}
    return {"rdd": final.name} | ({"partitions": final.wanted} if len(final.wanted) < final.partitions else {})


def _awaited(draft: Draft, jobs: list[LogJob]) -> dict[int, list[LogJob]]:
    """For each job, the earlier jobs that its caller is taken to have waited for."""
    endings = sorted((job for job in jobs if job.finished is not None), key=lambda job: (_end(job), job.id))
    awaited: dict[int, list[LogJob]] = {}
    loose: dict[int, LogJob] = {}  # ended, and no ended job is known to have waited for them
    last_of: dict[_Caller, LogJob] = {}
    threads = _own_threads(draft, jobs)
    previous: list[LogJob] = []
    ended = 0
    for index, job in enumerate(jobs):
        ended_before = ended
        while ended < len(endings) and _end(done := endings[ended]) <= job.submitted and done.id < job.id:
            for each in awaited[done.id]:
                loose.pop(each.id, None)
            loose[done.id] = last_of[_caller(done)] = done
            ended += 1
        latest, alone = endings[ended - 1] if ended else None, ended == index
        own_last = last_of.get(_caller(job)) if _caller(job) in threads else None
        if ended == ended_before and (own_last is None or own_last in previous):
            before = previous  # nothing has ended since the last submission, so the same cause set both off
        elif own_last:
            before = [own_last]
            draft.guess(
                "In groups or pools that ran side by side, a job ({}) waits only for its own.", job_name(job.id)
            )
        elif alone:
            before = list(loose.values())[-_MAX_AWAITED:]
        else:
            before = [each for each in loose.values() if each is latest or _shares_query(job, each)][-_MAX_AWAITED:]
            draft.guess(
                "A job submitted while others ran ({}) waited for the last to end, and for its own query's ended jobs.",
                job_name(job.id),
            )
        previous = before
        producers = [loose[each] for each in _producers(draft, job) if each in loose and loose[each] not in before]
        awaited[job.id] = before + producers
    return awaited


def _own_threads(draft: Draft, jobs: list[LogJob]) -> set[_Caller]:
    """The callers that run one job at a time, and were seen to go on without waiting for each other."""
    sizes = Counter(map(_caller, jobs))
    last: dict[_Caller, LogJob] = {}
    running: dict[_Caller, LogJob] = {}
    parallel: set[_Caller] = {(None, None)}
    independent: set[_Caller] = set()
    for job in jobs:
        if sizes[caller := _caller(job)] == 1:
            continue
        running = {key: each for key, each in running.items() if (each.finished or draft.horizon) > job.submitted}
        if caller in running:
            parallel.add(caller)
        elif caller in last and (passed := [k for k, each in running.items() if each.submitted < _end(last[caller])]):
            independent.update([caller, *passed])
        last[caller] = running[caller] = job
    return independent - parallel


def _caller(job: LogJob) -> _Caller:
    return job.group, job.pool


def _shares_query(job: LogJob, other: LogJob) -> bool:
    return job.query is not None and job.query == other.query


def _producers(draft: Draft, job: LogJob) -> list[int]:
    """The ids of the jobs whose shuffles this one reads."""
    nodes = (draft.by_stage[each] for each in job.stages if each in draft.by_stage)
    writers = (writer for node in nodes for writer in node.shuffle if isinstance(writer, StageNode))
    return list(dict.fromkeys(writer.job.id for writer in writers))


def _end(job: LogJob) -> int:
    return job.finished or 0
