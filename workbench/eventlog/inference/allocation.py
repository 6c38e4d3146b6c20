"""Works out how the cluster manager answered dynamic allocation, so that the allocation itself can be simulated."""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass
from itertools import accumulate
from math import ceil
from statistics import median_low

from sparksim.eventlog.inference.draft import Draft
from sparksim.eventlog.inference.driver import runnable_at
from sparksim.eventlog.profiles import LoggedProfiles
from sparksim.eventlog.recording import LogExecutor, Removal
from sparksim.messages import MILLISECOND
from sparksim.policies import Master, settings
from sparksim.policies.conf import SparkConf
from sparksim.policies.pods import first_batch

_CHECK_INTERVAL = 100  # milliseconds (DYN-2)


@dataclass
class Grants:
    startups: dict[str, int]  # milliseconds from request to arrival, for the executors that the driver asked for
    typical_startup: int
    capacity: int | None


def release_times(draft: Draft, conf: SparkConf) -> dict[str, int]:
    """When the driver let go of each executor that it released. The log hears of it later, and may call it a crash."""
    last_active = {executor.id: executor.added for executor in draft.log.executors.values()}
    for task in draft.log.tasks.values():
        last_active[task.executor] = max(last_active.get(task.executor, 0), task.finished or draft.horizon)
    timeout = conf[settings.IDLE_TIMEOUT] // MILLISECOND
    master = Master.parse(draft.master)
    asking = None if master.removes_as_it_kills else master.loss_reason_delay(conf)
    lag = (asking or master.release_delay(conf)) // MILLISECOND
    released = {}
    for executor in draft.log.executors.values():
        if executor.removed is None or executor.removal is Removal.SILENT:
            continue
        idle = executor.removed - last_active[executor.id]
        # Where decommissioning is on, that is how the driver releases, and it reads like a pre-emption.
        may_be_release = executor.removal is Removal.LOST or conf[settings.DECOMMISSION]
        timed_out = conf[settings.DYNAMIC_ALLOCATION] and may_be_release and idle >= timeout
        if timed_out or (executor.removal is Removal.RELEASED and idle >= 0):
            released[executor.id] = executor.removed - min(lag, idle)
    return released


def infer_grants(draft: Draft, conf: SparkConf, profiles: LoggedProfiles) -> Grants:
    """Each resource profile has a target of its own (RES-7), and all share the cluster's room."""
    executors = draft.log.executors.values()
    numbers = sorted({executor.profile for executor in executors}) or [0]
    found = [_grants_of(draft, conf, each, profiles[profiles.number(each)].max_tasks) for each in numbers]
    if len(found) == 1:
        return found[0]
    released = release_times(draft, conf)
    changes = [(each.added, 1) for each in executors]
    changes += [(released.get(each.id, each.removed), -1) for each in executors if each.removed is not None]
    peak = max(accumulate(change for _, change in sorted(changes)))
    return Grants(
        {executor: startup for each in found for executor, startup in each.startups.items()},
        median_low(each.typical_startup for each in found),
        peak if all(each.capacity for each in found) else None,
    )


def _grants_of(draft: Draft, conf: SparkConf, profile: int, slots: int) -> Grants:
    alike = (executor for executor in draft.log.executors.values() if executor.profile == profile)
    executors = sorted(alike, key=lambda executor: executor.added)
    released = release_times(draft, conf)
    arrivals = [executor.added for executor in executors]
    departures = sorted(released.get(each.id, each.removed) for each in executors if each.removed is not None)
    times, demand = _demand(draft, profile, slots / conf[settings.ALLOCATION_RATIO])
    began = times[0] if profile and times else draft.log.started  # when the initial executors were asked for
    initial = settings.initial_executors(conf)
    first_backlog = conf[settings.BACKLOG_TIMEOUT] // MILLISECOND
    next_backlog = conf[settings.SUSTAINED_BACKLOG_TIMEOUT] // MILLISECOND

    def requested(executor: LogExecutor, alive: int) -> tuple[int, int] | None:
        """When the need arose for one more than the `alive` that there were, and when the driver then asked."""
        index = bisect_right(times, executor.added) - 1
        while index >= 0 and demand[index] <= alive:
            index -= 1
        if index < 0:
            return None
        while index > 0 and demand[index - 1] > alive:
            index -= 1
        gone = bisect_right(departures, executor.added)
        if gone and departures[gone - 1] > times[index]:
            return departures[gone - 1], departures[gone - 1]  # a replacement
        had = max(initial, bisect_right(arrivals, times[index]) - bisect_right(departures, times[index]))
        # Each round asks for twice as many as the last (DYN-5).
        first_round = times[index] + first_backlog
        first_round += (draft.log.started - first_round) % _CHECK_INTERVAL
        return times[index], first_round + next_backlog * (max(1, alive + 1 - had).bit_length() - 1)

    first, peak = {}, 0
    waves: dict[int, dict[str, int]] = defaultdict(dict)
    for number, executor in enumerate(executors):
        alive = number - bisect_right(departures, executor.added)
        peak = max(peak, alive + 1)
        if number < initial:
            first[executor.id] = max(0, executor.added - began)
        elif (asked := requested(executor, alive)) is not None:
            waves[asked[0]][executor.id] = executor.added - (executor.requested or asked[1])
    # A wave that mostly came before it could have been asked for had some other cause.
    startups = {
        executor: max(0, startup)
        for wave in waves.values()
        if median_low(wave.values()) >= 0
        for executor, startup in wave.items()
    }
    from_start = [executor.added - (executor.requested or began) for executor in executors[:1]]
    held_back = max(demand, default=0) > peak and peak < conf[settings.MAX_EXECUTORS]
    # On Kubernetes, those behind a wave's first batch also waited for their pods to be created (POD-1).
    batch = first_batch(conf) if draft.master == "k8s" else None
    prompt = [startups[each] for wave in waves.values() for each in list(wave)[:batch] if each in startups]
    return Grants(first | startups, max(0, median_low(prompt or from_start)), peak if held_back else None)


def _demand(draft: Draft, profile: int, tasks_per_executor: float) -> tuple[list[int], list[int]]:
    """How many executors the pending and running tasks called for (DYN-3), at each time that this changed."""
    changes: list[tuple[int, int]] = []
    for node in draft.stage_nodes:
        for attempt in node.stage.attempts.values():
            if attempt.submitted is None or node.stage.profile != profile:
                continue
            is_first = attempt.number == min(node.stage.attempts)
            changes.append(
                (runnable_at(draft, node, attempt.submitted) if is_first else attempt.submitted, attempt.task_count)
            )
            over = attempt.finished or draft.horizon
            ends = sorted(min(task.finished or over, over) for task in attempt.tasks if task.succeeded)[
                : attempt.task_count
            ]
            changes += [*((end, -1) for end in ends), (over, len(ends) - attempt.task_count)]
    times: list[int] = []
    demand: list[int] = []
    changes.sort()
    for (time, _), tasks in zip(changes, accumulate(change for _, change in changes), strict=True):
        if demand[-1:] != [wanted := ceil(tasks / tasks_per_executor)]:
            times.append(time)
            demand.append(wanted)
    return times, demand
