"""Infers which job waited for which. No event says so: it is read from the order of submissions and ends."""

from collections import Counter

from sparksim.eventlog.inference.draft import Draft, Node, StageNode, Yaml, seconds
from sparksim.eventlog.recording import LogJob

# Jobs of one group that never overlap each other, and so many of which overlap other groups', come from one thread.
_OWN_THREAD_EVIDENCE = 3
_MAX_AWAITED = 64  # the latest to end; the rest add nothing but bulk


def job_name(job_id: int) -> str:
    return f"job-{job_id}"


def infer_jobs(draft: Draft, doomed: set[int]) -> list[Yaml]:
    """`doomed` holds the failed jobs that the scenario's faults will fail again."""
    awaited = _awaited(draft)
    entries = []
    for job in draft.jobs:
        entry: Yaml = {"name": job_name(job.id), "id": job.id, **_target(draft, job)}
        if before := awaited[job.id]:
            names = [job_name(each.id) for each in sorted(before, key=lambda each: each.id)]
            entry["after"] = names if len(names) > 1 else names[0]
            entry["delay"] = seconds(job.submitted - max(map(_end, before)))
        else:
            entry["at"] = draft.clock(job.submitted)
        entry |= {key: value for key, value in (("pool", job.pool), ("group", job.group)) if value}
        if job.status in ("cancelled", "failed") and job.id not in doomed:
            entry["cancel_after"] = seconds(_end(job) - job.submitted)
            draft.guess(
                "What cancelled or failed {} is outside the scheduler, so it is cancelled as long after its start.",
                entry["name"],
            )
        if job.interrupt_on_cancel and job.status != "succeeded":
            entry["interrupt_on_cancel"] = True
        entries.append(entry)
    return entries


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


def _awaited(draft: Draft) -> dict[int, list[LogJob]]:
    """For each job, the earlier jobs that its caller is taken to have waited for."""
    endings = sorted((job for job in draft.jobs if job.finished is not None), key=lambda job: (_end(job), job.id))
    position = {job.id: index for index, job in enumerate(draft.jobs)}
    awaited: dict[int, list[LogJob]] = {}
    loose: dict[int, LogJob] = {}  # ended, and no ended job is known to have waited for them
    last_in_group: dict[str | None, LogJob] = {}
    threads = _own_threads(draft)
    previous: list[LogJob] = []
    ended = 0
    for index, job in enumerate(draft.jobs):
        ended_before = ended
        while ended < len(endings) and _end(done := endings[ended]) <= job.submitted and position[done.id] < index:
            for each in awaited[done.id]:
                loose.pop(each.id, None)
            loose[done.id] = last_in_group[done.group] = done
            ended += 1
        latest, alone = endings[ended - 1] if ended else None, ended == index
        own_last = last_in_group.get(job.group) if job.group in threads and not alone else None
        if ended == ended_before and (own_last is None or own_last in previous):
            before = previous  # nothing has ended since the last submission, so the same cause set both off
        elif own_last:
            before = [own_last]
            draft.guess("In job groups that ran side by side, a job ({}) waits only for its own.", job_name(job.id))
        elif alone:
            before = list(loose.values())[-_MAX_AWAITED:]
        else:
            before = [each for each in loose.values() if each is latest or _shares_query(job, each)][-_MAX_AWAITED:]
            draft.guess(
                "A job submitted while others ran ({}) waited for the last to end, and for its own query's ended jobs.",
                job_name(job.id),
            )
        previous = before
        producers = [each for each in _producers(draft, job) if each.id in loose and each not in before]
        awaited[job.id] = before + producers
    if any(awaited.values()):
        draft.guess("A job waits for those that ended before it was submitted, and then the driver pauses as recorded.")
    return awaited


def _own_threads(draft: Draft) -> set[str | None]:
    overlapping: Counter[str | None] = Counter()
    busy_until: dict[str | None, int] = {}
    parallel: set[str | None] = {None}
    latest_end = 0
    for job in draft.jobs:
        if busy_until.get(job.group, 0) > job.submitted:
            parallel.add(job.group)
        overlapping[job.group] += latest_end > job.submitted
        busy_until[job.group] = job.finished or draft.horizon
        latest_end = max(latest_end, busy_until[job.group])
    return {group for group, count in overlapping.items() if count >= _OWN_THREAD_EVIDENCE} - parallel


def _shares_query(job: LogJob, other: LogJob) -> bool:
    return job.query is not None and job.query == other.query


def _producers(draft: Draft, job: LogJob) -> list[LogJob]:
    """The earlier jobs whose shuffles this one reads."""
    nodes = (draft.by_stage[each] for each in job.stages if each in draft.by_stage)
    writers = (writer for node in nodes for writer in node.shuffle if isinstance(writer, StageNode))
    return list({writer.job.id: writer.job for writer in writers if writer.job is not job}.values())


def _end(job: LogJob) -> int:
    return job.finished or 0
