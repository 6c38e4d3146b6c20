"""What the tasks show of each executor: that it was ready late, that it was slow, or when it was told to leave."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate
from statistics import median, median_low

from sparksim.eventlog import guess
from sparksim.eventlog.inference.draft import Draft
from sparksim.eventlog.recording import Task
from sparksim.messages import MILLISECOND
from sparksim.policies import Master, SparkConf, settings

_LATE = 1000  # milliseconds. A shorter wait for a first task may be the driver's, as it hands a stage over
_EXIT_CHECK = 1000  # milliseconds from a notice to the soonest exit (DEC-2)
_SLOW = 1.5  # times the usual time, which three in four of an executor's tasks must take
_MEASURABLE = 100  # milliseconds. Shorter tasks are mostly overhead


def measure_warmups(draft: Draft, conf: SparkConf) -> None:
    """An executor is logged when it registers, and gets no task until it has started up (BE-2), which is not logged.

    It shows where a task was kept waiting that the executor could have run.
    """
    if Master.parse(draft.master).is_local:
        return
    firsts: dict[str, Task] = {}
    for task in sorted(draft.log.tasks.values(), key=lambda task: task.id):
        firsts.setdefault(task.executor, task)
    waiting = dict(_pending_since(draft, conf))
    passed = _passed_over(draft, waiting, firsts)
    seen, unseen = [], {}
    for executor in draft.log.executors.values():
        first = firsts.get(executor.id)
        latest = (first.launched if first else executor.removed or draft.horizon) - executor.added
        wait = first.launched - max(executor.added, waiting.get(first.id, first.launched)) if first else 0
        if wait > _LATE:
            draft.warmup[executor.id] = latest
            # A short wait long after it registered may as well be the driver's, so new executors are spared it.
            seen += [latest] * (2 * wait >= latest)
        elif first and latest <= _LATE:
            seen.append(0)
        else:
            unseen[executor.id] = latest
    draft.usual_warmup = median_low(seen or [0])
    for name, latest in unseen.items():
        added = draft.log.executors[name].added
        index = bisect_right(passed, added + latest - 1)
        missed = passed[index - 1] + 1 - added if index else 0
        if warmup := max(missed if missed > _LATE else 0, min(draft.usual_warmup, latest)):
            draft.warmup[name] = warmup
    for name in draft.warmup:
        draft.guess(
            "An executor that took no task while one waited for it ({}) was starting up (`warmup`).",
            name,
            when=guess.keeps_executor,
        )


def _passed_over(draft: Draft, waiting: dict[int, int], firsts: dict[str, Task]) -> list[int]:
    """The launch times of tasks that would have gone to any executor, waited long, and took the first slot to come."""
    slots_came = {name: [task.launched] for name, task in firsts.items()}
    for task in draft.log.tasks.values():
        slots_came[task.executor].append(task.launched + draft.held[task.id])
    for times in slots_came.values():
        times.sort()
    cached = {node.stage.id for node in draft.stage_nodes if node.follow_cache or node.fills}
    return sorted(
        task.launched
        for task in map(draft.log.tasks.__getitem__, waiting)
        if task.locality == "PROCESS_LOCAL"
        and task.stage not in cached
        and task.launched - waiting[task.id] > _LATE
        and (times := slots_came[task.executor])[bisect_right(times, task.launched) - 1] >= task.launched - _LATE
    )


def _pending_since(draft: Draft, conf: SparkConf) -> Iterator[tuple[int, int]]:
    """The id of each first try, and from when nothing but the want of a slot can have held it back."""
    process, node, rack, revive = (
        conf[setting] // MILLISECOND
        for setting in (
            settings.LOCALITY_WAIT_PROCESS,
            settings.LOCALITY_WAIT_NODE,
            settings.LOCALITY_WAIT_RACK,
            settings.REVIVE_INTERVAL,
        )
    )
    levels = ["PROCESS_LOCAL", "NODE_LOCAL", "RACK_LOCAL", "ANY"]
    started = min((task.launched for task in draft.log.tasks.values()), default=0)
    for stage in draft.log.stages.values():
        for attempt in stage.attempts.values():
            if stage.barrier or attempt.submitted is None or not attempt.tasks:
                continue
            tasks = sorted(attempt.tasks, key=lambda task: task.id)
            # Once an executor has been seen to work, a stage's first launch is the sign that it was handed over.
            since = attempt.submitted if tasks[0].launched == started else tasks[0].launched
            nearest = process * any(task.locality == "PROCESS_LOCAL" for task in tasks)
            waits = [0, nearest, nearest + node, nearest + node + rack]
            reset = [since] * len(levels)  # a launch at a better level starts the wait for this one again
            tried = set()
            for task in tasks:
                level = levels.index(task.locality) if task.locality in levels else 0
                if task.index not in tried and not task.attempt:
                    yield task.id, reset[level] + (waits[level] and waits[level] + revive)
                tried.add(task.index)
                reset[level + 1 :] = [task.launched] * (len(levels) - level - 1)


def decommission_times(draft: Draft, conf: SparkConf) -> Iterator[tuple[str, int]]:
    """A log has a decommissioned executor's exit, and not its notice. That may show where it left a task waiting."""
    log = draft.log
    ran: dict[str, list[Task]] = {each.id: [] for each in log.executors.values() if each.decommissioned}
    if not ran:
        return
    for task in log.tasks.values():
        ran.get(task.executor, []).append(task)
    waits = [(log.tasks[number], since) for number, since in _pending_since(draft, conf)]
    for profile in sorted({log.executors[name].profile for name in ran}):
        own = ((task.launched, since) for task, since in waits if log.stages[task.stage].profile == profile)
        long = sorted((launched, since) for launched, since in own if launched - since > _LATE)
        # For each of these, since when it or a later one had waited.
        earliest = list(accumulate((since for _, since in reversed(long)), min))[::-1]
        for executor in (each for name in ran if (each := log.executors[name]).profile == profile):
            last = max((task.launched for task in ran[executor.id]), default=executor.added)
            ends = (task.finished or draft.horizon for task in ran[executor.id])
            free = min((end for end in ends if end > last), default=last)
            index = bisect_right(long, free + _LATE, key=lambda wait: wait[0])
            if index < len(long) and (missed := max(free, earliest[index])) + _LATE < (executor.removed or 0):
                yield executor.id, max(last + 1, missed - 1)
            elif executor.removed is not None and executor.removed <= draft.horizon:
                yield executor.id, max(last + 1, executor.removed - reason_delay(draft, conf) - _EXIT_CHECK)


def measure_slowdowns(draft: Draft) -> None:
    """A straggler that was killed does not show how long it needed. The tasks that its executor finished may."""
    cut_short: dict[str, list[float]] = defaultdict(list)
    for node in draft.stage_nodes:
        for task, copy in node.beaten().values():
            if was_cut_short(task):
                cut_short[task.executor].append(draft.held[task.id] / max(1, draft.held[copy.id]))
    if not cut_short:
        return

    def running(task: Task) -> int:
        return draft.held[task.id] - task.deserialize_time

    ratios: dict[str, list[float]] = defaultdict(list)
    for node in draft.stage_nodes:
        done = [task for tasks in node.launches.values() for task in tasks if task.succeeded]
        usual = median([running(task) for task in done if task.executor not in cut_short] or [0])
        for task in done if usual >= _MEASURABLE else ():
            ratios[task.executor].append(running(task) / usual)
    for executor, least in cut_short.items():
        shown = sorted(ratios[executor])
        if shown and shown[len(shown) // 4] >= _SLOW and (slowdown := round(median(shown), 3)) > min(least):
            draft.slowdown[executor] = slowdown
            draft.guess(
                "An executor whose stragglers were killed ({}) is as slow in every task as in those that it finished.",
                executor,
                when=guess.keeps_executor,
            )


def was_cut_short(task: Task) -> bool:
    return task.outcome in ("TaskKilled", None)


def reason_delay(draft: Draft, conf: SparkConf) -> int:
    """A loss is logged when the driver learns its reason, which on some cluster managers it has to ask for."""
    return (Master.parse(draft.master).loss_reason_delay(conf) or 0) // MILLISECOND
