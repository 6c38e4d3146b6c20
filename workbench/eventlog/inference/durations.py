"""How long things took: each task on its core, and the driver before each stage."""

from bisect import bisect_right
from collections import defaultdict
from heapq import heappop, heappush
from statistics import median_low

from sparksim.eventlog.inference.draft import CacheNode, Draft, StageNode
from sparksim.eventlog.recording import Task

# A first launch this late and away from its data had been waiting for locality, and not for the driver.
_LOCALITY_WAIT_SUSPECTED = 500


def measure_core_times(draft: Draft, task_cpus: float) -> None:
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
        slots = max(1, int(executor.cores // task_cpus))
        running: list[tuple[int, int]] = []
        for task in sorted(by_executor[executor.id], key=lambda task: (task.launched, task.id)):
            if len(running) == slots:
                before = draft.log.tasks[heappop(running)[1]]
                draft.held[before.id] = min(
                    draft.held[before.id], max(task.launched - before.launched, before.run_time)
                )
            heappush(running, (task.fetching_result or task.finished or 0, task.id))


def assign_times(draft: Draft) -> None:
    """Gives every partition a time, and splits off the part that a cache saves."""
    for cache in draft.nodes:
        if isinstance(cache, CacheNode):
            cache.time = {each: max(0, fill - cache.reads.get(each, fill)) for each, fill in cache.fills.items()}
            if any(cache.time.values()):
                draft.guess(
                    "Computing a cached partition ({}) costs what the task that cached it took beyond its quickest "
                    "reader.",
                    cache.name,
                )
    overall = median_low([draft.held[task.id] for task in draft.log.tasks.values() if task.succeeded] or [0])
    for node in draft.stage_nodes:
        node.time = {partition: draft.held[task.id] for partition, task in node.first_successes().items()}
        if len(node.time) < len(node.wanted):
            _fill_gaps(draft, node, overall)
        for partition, cache in node.fills.items():
            node.time[partition] -= cache.time[partition]


def _fill_gaps(draft: Draft, node: StageNode, overall: int) -> None:
    seen = {
        partition: max(draft.held[task.id] for task in tasks)
        for partition, tasks in node.launches.items()
        if partition not in node.time
    }
    if node.job.finished is None:
        node.time.update(seen)
        return
    typical = median_low(node.time.values()) if node.time else max([overall, *seen.values()])
    for partition in node.wanted:
        node.time.setdefault(partition, max(typical, seen.get(partition, 0)))
    draft.guess(
        "Tasks of {} that never finished take their stage's median, or the log's, and no less than they were seen to run.",
        node.name,
    )


def measure_planning(draft: Draft) -> None:
    """The driver's time between a stage becoming runnable and its tasks being handed over.

    The handover is not logged. On an idle cluster the first launch marks it; other stages get the median of those.
    """
    tasks = draft.log.tasks.values()
    launches = sorted(task.launched for task in tasks)
    ends = sorted(task.launched + draft.held[task.id] for task in tasks)
    handovers: dict[StageNode, int | None] = {}
    starts: dict[StageNode, int] = {}
    for node in draft.stage_nodes:
        first = min((each[0] for each in node.launches.values()), key=lambda task: task.id, default=None)
        if first is None or (submitted := node.stage.attempts.get(first.stage_attempt, None)) is None:
            continue
        start = starts[node] = min(submitted.submitted or first.launched, first.launched)
        executor = draft.log.executors.get(first.executor)
        idle = bisect_right(launches, first.launched - 1) <= bisect_right(ends, start)
        waited = first.launched - start
        measurable = (
            idle
            and (executor is None or executor.added <= start)
            and (first.locality in ("PROCESS_LOCAL", "NODE_LOCAL") or waited < _LOCALITY_WAIT_SUSPECTED)
        )
        handovers[node] = waited if measurable else None
    typical = median_low([each for each in handovers.values() if each is not None] or [0])
    free_at = 0  # the driver plans one stage at a time
    for node, start in sorted(starts.items(), key=lambda item: item[1]):
        handover = handovers[node]
        done = start + (typical if handover is None else handover)
        node.planning = max(0, done - max(free_at, runnable_at(draft, node, start)))
        free_at = max(free_at, done)
    draft.guess("The driver's time to plan a stage and hand its tasks over (`planning`) is as recorded.")


def runnable_at(draft: Draft, node: StageNode, submitted: int) -> int:
    """When the stage's job had been submitted and the last task of its parents had finished."""
    parents = (draft.log.stages[each] for each in node.stage.parents if each in draft.log.stages)
    ends = (task.finished or 0 for parent in parents for task in parent.tasks if task.succeeded)
    return max([node.job.submitted, *(end for end in ends if end <= submitted)])
