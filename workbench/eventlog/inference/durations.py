"""How long each task held its core, and what that time went on."""

from collections import defaultdict
from heapq import heappop, heappush
from statistics import median_low

from sparksim.eventlog.inference.caches import split_off_recomputing
from sparksim.eventlog.inference.draft import CacheNode, Draft, StageNode
from sparksim.eventlog.inference.executors import was_cut_short
from sparksim.eventlog.profiles import LoggedProfiles
from sparksim.eventlog.recording import Task
from sparksim.messages import Resources


def measure_core_times(draft: Draft, profiles: LoggedProfiles) -> None:
    """Launch to finish, less any time for which the core was already running its next task.

    Spark offers a core again before it stamps the old task's finish. That is a millisecond or so, which matters to
    tasks of a few milliseconds, or much more when the result is large.
    """
    by_executor: dict[str, list[Task]] = defaultdict(list)
    unfinished = {stage for job in draft.jobs if job.finished is None for stage in job.stages}
    for task in draft.log.tasks.values():
        end = draft.horizon if task.finished is None else task.finished
        if task.finished is None:  # all that is known is that it ran until its stage was done
            end = draft.log.stages[task.stage].attempts[task.stage_attempt].finished or end
        draft.held[task.id] = max(0, (min(end, draft.horizon) if task.stage in unfinished else end) - task.launched)
        if task.finished is not None:
            by_executor[task.executor].append(task)
    for executor in draft.log.executors.values():
        room = profiles.room(profiles.number(executor.profile), executor.cores)
        running: list[tuple[int, int, int, Resources]] = []
        for task in sorted(by_executor[executor.id], key=lambda task: (task.launched, task.id)):
            profile = profiles[profiles.number(draft.log.stages[task.stage].profile)]
            while running and not room.slots(profile):
                _, task_id, its_profile, taken = heappop(running)
                room.give_back(profiles[its_profile], taken)
                before = draft.log.tasks[task_id]
                until_next = max(task.launched - before.launched, before.run_time)
                draft.held[before.id] = min(draft.held[before.id], until_next)
            heappush(running, (task.fetching_result or task.finished or 0, task.id, profile.id, room.take(profile)))


def assign_times(draft: Draft) -> None:
    """Gives every partition a time, and splits off the part that a cache saves."""
    overall = median_low([draft.held[task.id] for task in draft.log.tasks.values() if task.succeeded] or [0])
    for node in draft.stage_nodes:
        for partition, task in node.first_successes().items():
            setting_up = max(0, node.first_on[task.executor].launched + node.setup - task.launched)
            warming_up = sum(node.warmup[node.waves[task.id] - 1 : node.waves[task.id]]) if node.waves[task.id] else 0
            node.time[partition] = max(0, draft.work(task) - setting_up - warming_up)
        if node.misses:
            split_off_recomputing(draft, node)
        if len(node.time) < len(node.wanted):
            _fill_gaps(draft, node, overall)
        node.work = sum(node.time.values())
    _split_off_caches(draft)


def _split_off_caches(draft: Draft) -> None:
    quickest_read: dict[tuple[CacheNode, int], int] = {}
    for node in draft.stage_nodes:
        for partition, cache in node.fills.items():
            cache.time[partition] = min(node.time[partition], cache.time.get(partition, node.time[partition]))
        for cache, partition in node.reads:
            time = node.time[partition]
            quickest_read[cache, partition] = min(time, quickest_read.get((cache, partition), time))
    for cache in (node for node in draft.nodes if isinstance(node, CacheNode)):
        for partition, time in cache.time.items():
            cache.time[partition] = max(0, time - quickest_read.get((cache, partition), time))
        if any(cache.time.values()):
            draft.guess("To cache a partition ({}) costs what its task took beyond its quickest reader.", cache.name)
    for node in draft.stage_nodes:
        for partition, cache in node.fills.items():
            node.time[partition] -= cache.time[partition]


def _fill_gaps(draft: Draft, node: StageNode, overall: int) -> None:
    seen = {
        partition: max(map(draft.work, tasks))
        for partition, tasks in node.launches.items()
        if partition not in node.time
    }
    if node.job.finished is None:
        node.time.update(seen)
        return
    if not node.time and node.job.status == "failed":
        # Those that were cut off say more than those that threw. They had not finished, so they must outlast the job.
        cut_off = [time for partition, time in seen.items() if was_cut_short(node.launches[partition][-1])]
        least = max(cut_off or seen.values() or [0])
        node.time.update({each: max(least, seen.get(each, 0)) + 1 for each in node.wanted})
        draft.guess(
            "In a failed job, the tasks of a stage in which none finished ({}) take the longest time seen there. "
            'A run that completes such a stage has its figures given as "at least".',
            node.name,
        )
        return
    typical = median_low(node.time.values()) if node.time else max([overall, *seen.values()])
    for partition in node.wanted:
        node.time.setdefault(partition, max(typical, seen.get(partition, 0)))
    draft.guess(
        "Tasks with no logged success ({}) take their stage's median time, or the log's, and no less than they ran.",
        node.name,
    )
