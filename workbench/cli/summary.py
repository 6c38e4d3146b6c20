"""A result on one screen, however large the run."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from heapq import nsmallest
from itertools import accumulate, pairwise
from operator import attrgetter
from typing import TypeVar

from sparksim.cli.table import WIDTH, clip, fitted, labelled
from sparksim.simulation.result import ExecutorRow, Result, StageRow, TaskRow
from sparksim.support.wording import bounded, duration, plural

Row = TypeVar("Row")

# Leaves a line of a 24-line screen for `expect`, and one for the prompt.
_HEIGHT = 22
# The heading, three blank lines, two headers and the row of busy cores.
_FRAME = 7
_TIMELINE = 24
_LEVELS = " ▁▂▃▄▅▆▇█"
_FAILURES = ("ExceptionFailure", "FetchFailed", "ExecutorLostFailure", "TaskResultLost")


def summary(title: str, result: Result, *, spare: int = 0) -> str:
    """`spare` is how many more lines the caller has to print on the same screen."""
    busy = _busy_by_column(result)
    peak = peak_size(result)
    totals = list(_totals(result, busy, peak))
    room = max(_HEIGHT - _FRAME - len(totals) - spare, 4)
    for_jobs = min(len(result.jobs), max(room // 3, room - len(result.stages), 2))
    stages = _stages(result, room - for_jobs, _sparkline(busy, peak))
    return "\n".join([_heading(title, result), "", *_jobs(result, for_jobs), "", *stages, "", *totals])


def _heading(title: str, result: Result) -> str:
    statuses = Counter(job.status for job in result.jobs).most_common()
    counts = (f"{n:,} {status}" if i else f"{plural(n, 'job')} {status}" for i, (status, n) in enumerate(statuses))
    facts = f": {', '.join(counts) or 'no jobs'}; makespan {bounded(duration(result.makespan), result.at_least)}"
    return clip(clip(title, max(WIDTH - len(facts), 8)) + facts, WIDTH)


def _some(rows: Sequence[Row], most: int, urgency: Callable[[Row], float]) -> tuple[list[Row], int]:
    """At most `most` rows, in order, and the number left out. Urgent rows are kept first, then those at either end."""
    if len(rows) <= most:
        return list(rows), 0
    chosen = nsmallest(most - 1, range(len(rows)), key=lambda i: (-urgency(rows[i]), min(i, len(rows) - 1 - i)))
    return [rows[i] for i in sorted(chosen)], len(rows) - most + 1


def _jobs(result: Result, most: int) -> Iterator[str]:
    jobs, more = _some(result.jobs, most, lambda job: job.status != "succeeded")
    rows = [
        (
            "-" if job.id is None else str(job.id),
            job.name,
            job.status,
            "-" if job.submitted is None else duration(job.submitted),
            "-" if job.submitted is None or job.finished is None else duration(job.finished - job.submitted),
            f"{len(job.stages):,}" + (f" ({len(job.skipped_stages):,} skipped)" if job.skipped_stages else ""),
        )
        for job in jobs
    ]
    yield from fitted(("job", "name", "status", "start", "took", "stages"), rows, loose=1, right=(3, 4))
    if more:
        yield f"and {more:,} more jobs (--json has all)"


def _stages(result: Result, most: int, sparkline: str) -> Iterator[str]:
    def urgency(stage: StageRow) -> float:
        took = 0 if stage.finished is None else round(stage.finished - stage.submitted, 6) / (result.makespan or 1)
        return 4 * (stage.status != "succeeded") + 2 * (stage.attempt > 0) + took

    stages, more = _some(result.stages, most, urgency)
    rows = [
        (
            f"{stage.id}.{stage.attempt}",
            stage.rdd,
            f"{stage.tasks:,}",
            stage.status,
            "-" if stage.finished is None else duration(stage.finished - stage.submitted),
            _bar(stage, result),
        )
        for stage in stages
    ]
    rows.append(("", "busy cores", "", "", "", sparkline))
    first, last = duration(result.start), duration(result.end)
    axis = first + last.rjust(_TIMELINE - len(first))
    *lines, busy_cores = fitted(("stage", "rdd", "tasks", "status", "took", axis), rows, loose=1, right=(2, 4))
    yield from lines
    if more:
        yield f"and {more:,} more stage attempts"
    yield busy_cores


def _bar(stage: StageRow, result: Result) -> str:
    scale = _TIMELINE / (result.makespan or 1)
    finished = result.end if stage.finished is None else stage.finished
    start = min(round((stage.submitted - result.start) * scale), _TIMELINE - 1)
    end = min(max(round((finished - result.start) * scale), start + 1), _TIMELINE)
    return ("·" * start + ("█" if stage.status == "succeeded" else "░") * (end - start)).ljust(_TIMELINE, "·")


def _busy_by_column(result: Result) -> list[float]:
    """The mean number of busy cores in each column of the timeline."""
    origin, end, width = result.start, result.end, (result.makespan or 1) / _TIMELINE
    edges = [min(origin + column * width, end) for column in range(_TIMELINE + 1)]
    by_cpus: dict[float, list[TaskRow]] = {} if result.stage_cpus else {result.task_cpus: result.tasks}
    for task in result.tasks if result.stage_cpus else ():
        by_cpus.setdefault(result.cpus_of(task), []).append(task)
    busy = [0.0] * _TIMELINE
    for cpus, tasks in by_cpus.items():
        launches = sorted(map(attrgetter("launched"), tasks))
        ends = sorted([time for time in map(attrgetter("finished"), tasks) if time is not None])
        for column, (since, until) in enumerate(pairwise(edges)):
            busy[column] += cpus * (_time_past(launches, since, until) - _time_past(ends, since, until)) / width
    return busy


def _time_past(moments: list[float], since: float, until: float) -> float:
    """How much of this span comes after each of the sorted moments, in all."""
    first, last = bisect_left(moments, since), bisect_left(moments, until)
    return first * (until - since) + sum([until - moment for moment in moments[first:last]])


def peak_size(result: Result, size: Callable[[ExecutorRow], int] = lambda executor: executor.cores) -> int:
    """The most that the cluster had at once, of cores or of another measure of an executor."""
    changes = [(e.added, size(e)) for e in result.executors if e.added <= result.end]
    changes += [(e.removed, -size(e)) for e in result.executors if e.removed is not None]
    return max(accumulate(change for _, change in sorted(changes)), default=0)


def _sparkline(busy: list[float], peak: int) -> str:
    return "".join(_LEVELS[min(8, math.ceil(round(8 * cores / (peak or 1), 6)))] for cores in busy)


def _totals(result: Result, busy: list[float], peak: int) -> Iterator[str]:
    def tally(counts: Counter[str]) -> str:
        return ", ".join(f"{n:,} {name}" for name, n in counts.most_common())

    outcomes = result.outcomes()
    unfinished = len(result.tasks) + outcomes["Resubmitted"] - outcomes.total()
    copies = result.num_speculative
    launched = f"{len(result.tasks):,} launched" + (f" ({copies:,} speculative)" if copies else "")
    yield from labelled("tasks", f"{launched}: {tally(outcomes + Counter(unfinished=unfinished))}".rstrip(": "), 2)
    if any(outcomes[failure] for failure in _FAILURES):
        task = min((task for task in result.tasks if task.outcome in _FAILURES), key=lambda task: task.finished or 0)
        where = f"stage {task.stage}.{task.stage_attempt}, partition {task.partition}, executor {task.executor}"
        yield from labelled("failures", f"first at {duration(task.finished or 0)}: {task.outcome}, {where}", 1)
    if result.tasks:
        yield from labelled("locality", tally(result.localities()), 2)
    yield from labelled("cores", _core_use(result, busy, peak), 1)
    end = result.end
    if lost := [e for e in result.executors if e.removed is not None and e.removed <= end]:
        first = min(lost, key=lambda executor: executor.removed or 0)
        others = f", and {len(lost) - 1:,} more" if len(lost) > 1 else ""
        why = clip(first.reason or "no reason given", 60)
        yield from labelled(
            "removed", f"executor {clip(first.id, 20)} at {duration(first.removed or 0)} ({why}){others}", 2
        )
    # The gravest thing that happened, in Spark's words.
    errors = (
        *(
            (job.status, f"{clip(job.name, 22)}: {job.error}")
            for status in ("stuck", "failed", "cancelled")
            for job in result.jobs
            if job.status == status and job.error
        ),
        *(("retried", f"stage {stage.id}.{stage.attempt}: {stage.error}") for stage in result.stages if stage.error),
    )
    if errors:
        yield from labelled(*errors[0], 3)


def _core_use(result: Result, busy: list[float], peak: int) -> str:
    if not result.executors:
        return "none"
    steady = peak == sum(executor.cores for executor in result.executors)
    executors = plural(len(result.executors), "executor")
    size = f"{plural(peak, 'core')} on {executors}" if steady else f"up to {plural(peak, 'core')}; {executors} in all"
    used = round(sum(busy) * result.makespan / _TIMELINE, 6)
    return f"{used / result.core_seconds:.0%} busy, of {size}" if result.core_seconds else size
