"""The story of one executor: why it was idle, and why it was kept or went."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator

from sparksim import messages as m
from sparksim.analysis.breakdown import Breakdown
from sparksim.analysis.history import History
from sparksim.analysis.occupancy import Interval, Level, Occupancy, merged
from sparksim.analysis.records import Attempt, Decline, ExecutorHistory
from sparksim.analysis.why.resources import why_few_slots
from sparksim.analysis.why.waits import refusal
from sparksim.analysis.words import some, span
from sparksim.messages import NEVER
from sparksim.policies import settings
from sparksim.support.wording import plural

_KEPT: dict[m.KeepCause, str] = {
    "idle_timeout": "its idle timeout had not run out (spark.dynamicAllocation.executorIdleTimeout)",
    "cached_blocks": "it holds cached partitions (spark.dynamicAllocation.cachedExecutorIdleTimeout)",
    "shuffle_output": "it holds map output that a later job may read (spark.dynamicAllocation.shuffleTracking.timeout)",
    "active_shuffle": "it holds map output that a running job needs, and there is no shuffle service",
    "minimum": "the application is at its minimum (spark.dynamicAllocation.minExecutors)",
    "target": "the application still wants as many executors as it has",
}
_OUTAGES = {
    "excluded": "TaskScheduler: excluded it{}, after failures there (spark.excludeOnFailure).",
    "host excluded": "TaskScheduler: excluded its host{}, after failures there (spark.excludeOnFailure).",
    "decommissioning": "SchedulerBackend: stopped offering it{}, as it was being decommissioned.",
    "disconnected": "SchedulerBackend: stopped offering it{}, as it had disconnected.",
}


def why_executor(history: History, breakdown: Breakdown, executor: ExecutorHistory) -> Iterator[str]:
    if executor.added > breakdown.end:
        yield f"Executor {executor.id} on {executor.host} joined at {span(executor.added)}, after the last job's end."
        return
    since, until = max(executor.added, breakdown.start), min(executor.removed, breakdown.end)
    idle = history.profiles.room(executor.profile, executor.cores)
    slots = {profile.id: max(1, idle.slots(profile)) for profile in history.profiles}
    worked = sum(max(0, min(e.ended, until) - e.started) / slots[e.task.profile] for e in executor.launches)
    room = until - since
    busy = f", which filled {min(1, worked / room):.0%} of its slots' time" if worked and room > 0 else ""
    yield (
        f"Executor {executor.id} on {executor.host} joined at {span(executor.added)} with "
        f"{plural(executor.slots, 'slot')}. It ran {plural(len(executor.launches), 'task')}{busy}."
    )
    if not executor.slots:
        yield "TaskScheduler: has no use for it, as a task needs more cores than it has (spark.task.cpus)."
    for attempt in {each.task.profile: each.attempt for each in reversed(executor.launches)}.values():
        yield from why_few_slots(history, attempt, executor)
    explained: list[Interval] = []
    for outage in executor.outages:
        if outage.cause in _OUTAGES and outage.since < until:
            end = f" to {span(outage.until)}" if outage.until < NEVER else ""
            yield _OUTAGES[outage.cause].format(f" from {span(outage.since)}{end}")
        explained.append((outage.since, outage.until))
    for declines in _declines(history, breakdown, executor):
        times = [interval for _, _, interval in declines]
        stages = some("stage", (attempt.label for _, attempt, _ in declines))
        terms, first = declines[0][0]._replace(until=None), declines[0][1]
        if declined := _length(times, since, until):
            yield f"TaskScheduler: {stages} {refusal(history, terms, first, f'its free slots for {span(declined)}')}."
        explained += times
    if executor.slots:
        yield from _why_unused(history, breakdown, executor, [(0, since), *explained])
    let_go = next((each.since for each in executor.outages if each.cause in ("killed", "decommissioning")), NEVER)
    yield from _why_kept(history, executor, min(until, let_go))
    yield from _why_gone(executor, let_go)


def _why_unused(
    history: History, breakdown: Breakdown, executor: ExecutorHistory, explained: list[Interval]
) -> Iterator[str]:
    """The time with a free slot that is not yet explained."""
    until = min(executor.removed, breakdown.end)

    def outside(*intervals: Interval) -> int:
        return until - _length([*explained, *intervals], 0, until)

    load = Level((each.started, each.ended, 1) for each in executor.launches)
    working = load.at_least(1)
    queues: dict[Occupancy, list[Interval]] = {}  # by profile
    for attempt in history.attempts.values():
        if history.profiles[attempt.info.profile].suits(executor.profile):
            queues.setdefault(breakdown.occupancy.of(attempt), []).extend(
                breakdown.occupancy.queue(attempt).at_least(1)
            )
    queued = [time for times in queues.values() for time in times]
    free = {use: merged(use.free(executor)) for use in queues or [breakdown.occupancy]}
    both = (Level((*time, 1) for time in [*merged(times), *free[use]]) for use, times in queues.items())
    if unoffered := outside() - outside(*(time for level in both for time in level.at_least(2))):
        unused = "It had a free slot" if history.is_recorded else "SchedulerBackend: had yet to offer its free slots"
        yield f"{unused} for {span(unoffered)}, although tasks were waiting."
    if idle := outside(*working, *queued):
        jobless = outside(*working, *queued, *((job.submitted, job.finished) for job in history.jobs.values()))
        between = f"; for {span(jobless)} of that no job was running" if jobless else ""
        yield f"TaskScheduler: left it wholly idle for {span(idle)}, as no task was waiting{between}."
    if partly := outside(*queued) - outside(*queued, *(time for times in free.values() for time in times)) - idle:
        yield f"TaskScheduler: left some of its slots free for {span(partly)}, as no task was waiting."


def _length(intervals: Iterable[Interval], since: int, until: int) -> int:
    return sum(stop - start for start, stop in merged((max(a, since), min(b, until)) for a, b in intervals))


def _declines(
    history: History, breakdown: Breakdown, executor: ExecutorHistory
) -> Iterable[list[tuple[Decline, Attempt, Interval]]]:
    """By cause. A refusal stands until the executor is given a task, or the stage has none left to give."""
    starts = [*(each.started for each in executor.launches), NEVER]
    by_cause: dict[str, list[tuple[Decline, Attempt, Interval]]] = {}
    for attempt in history.attempts.values():
        for decline in (each for each in attempt.declines if executor.id in each.executors):
            queue = breakdown.occupancy.queue(attempt)
            later = range(bisect_left(queue.times, decline.time), len(queue.times))
            emptied = next((queue.times[i] for i in later if queue.values[i] <= 0), attempt.zombie)
            end = min(emptied, starts[bisect_right(starts, decline.time)])
            end = decline.until if history.is_recorded and decline.until else end
            by_cause.setdefault(decline.cause, []).append((decline, attempt, (decline.time, end)))
    return by_cause.values()


def _why_kept(history: History, executor: ExecutorHistory, until: int) -> Iterator[str]:
    if not history.conf[settings.DYNAMIC_ALLOCATION]:
        # Some platforms scale a cluster by their own means.
        others = history.executors.values() if history.is_recorded else ()
        any_released = executor.loss or any(each.loss and each.loss.description == "released" for each in others)
        if history.knows_settings and not history.is_local and not any_released:
            yield "Nothing releases it, as dynamic allocation is off (spark.dynamicAllocation.enabled)."
        return
    starts = [*(each.started for each in executor.launches), NEVER]
    following = [*(each.time for each in executor.kept[1:]), NEVER]
    kept: Counter[m.KeepCause] = Counter()
    for event, superseded in zip(executor.kept, following, strict=False):
        kept[event.cause] += min(until, superseded, starts[bisect_left(starts, event.time)]) - min(until, event.time)
    for cause, time in (+kept).most_common(2):
        yield f"ExecutorAllocationManager: kept it for {span(time)} while idle, as {_KEPT[cause]}."


def _why_gone(executor: ExecutorHistory, let_go: int) -> Iterator[str]:
    loss, died = executor.loss, executor.died
    if loss is None:
        if died:
            yield f"It {died.description} at {span(died.time)}, and the driver never learnt of it."
        return
    last = executor.kept[-1] if executor.kept else None
    if last and let_go < NEVER and (last.cause in ("minimum", "target") or (last.until or NEVER) <= let_go):
        yield f"ExecutorAllocationManager: released it at {span(let_go)}, as its idle time had run out."
        return
    late = f" It had gone at {span(died.time)}." if died and died.time < executor.removed else ""
    yield f"SchedulerBackend: removed it at {span(executor.removed)} ({loss.description}).{late}"
