"""A result on one screen, however large the run."""

import math
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import TypeVar

from sparksim.cli.table import WIDTH, clip, duration, plural, table
from sparksim.errors import printable
from sparksim.result import Result, StageRow

Row = TypeVar("Row")

_JOBS_SHOWN, _STAGES_SHOWN, _TIMELINE = 4, 7, 24
_LEVELS = " ▁▂▃▄▅▆▇█"


def summary(title: str, result: Result) -> str:
    statuses = Counter(job.status for job in result.jobs)
    jobs = ", ".join(f"{plural(n, 'job')} {status}" for status, n in statuses.items()) or "no jobs"
    head = f"{clip(title, 30)}: {jobs}; makespan {duration(result.makespan)}"
    return "\n".join([clip(head, WIDTH), "", *_jobs(result), "", *_stages(result), "", *_totals(result)])


def _some(rows: Sequence[Row], most: int, matters: Callable[[Row], bool]) -> tuple[list[Row], int]:
    """At most so many rows in their order, those that matter first and then the two ends; and how many are left."""
    if len(rows) <= most:
        return list(rows), 0
    ranked = sorted(range(len(rows)), key=lambda i: (not matters(rows[i]), min(i, len(rows) - 1 - i)))
    return [rows[i] for i in sorted(ranked[: most - 1])], len(rows) - most + 1


def _jobs(result: Result) -> Iterator[str]:
    jobs, more = _some(result.jobs, _JOBS_SHOWN, lambda job: job.status != "succeeded")
    rows = [
        (
            "-" if job.id is None else str(job.id),
            clip(job.name, 22),
            job.status,
            "-" if job.submitted is None else duration(job.submitted),
            "-" if job.submitted is None or job.finished is None else duration(job.finished - job.submitted),
            f"{len(job.stages):,}" + (f" ({len(job.skipped_stages):,} skipped)" if job.skipped_stages else ""),
        )
        for job in jobs
    ]
    yield from table(("job", "name", "status", "start", "took", "stages"), rows, right=(3, 4))
    if more:
        yield f"and {more:,} more jobs (--json has all)"


def _stages(result: Result) -> Iterator[str]:
    stages, more = _some(result.stages, _STAGES_SHOWN, lambda stage: stage.status != "succeeded" or stage.attempt > 0)
    rows = [
        (
            f"{stage.id}.{stage.attempt}",
            clip(stage.rdd, 14),
            f"{stage.tasks:,}",
            stage.status,
            "-" if stage.finished is None else duration(stage.finished - stage.submitted),
            _bar(stage, result),
        )
        for stage in stages
    ]
    rows.append(("", "busy cores", "", "", "", _sparkline(result)))
    first, last = duration(result.start), duration(result.end)
    axis = first + last.rjust(_TIMELINE - len(first))
    yield from table(("stage", "rdd", "tasks", "status", "took", axis), rows, right=(2, 4))
    if more:
        yield f"and {more:,} more stage attempts"


def _bar(stage: StageRow, result: Result) -> str:
    scale = _TIMELINE / (result.makespan or 1)
    finished = result.end if stage.finished is None else stage.finished
    start = min(round((stage.submitted - result.start) * scale), _TIMELINE - 1)
    end = min(max(round((finished - result.start) * scale), start + 1), _TIMELINE)
    return ("·" * start + ("█" if stage.status == "succeeded" else "░") * (end - start)).ljust(_TIMELINE, "·")


def _busy_by_column(result: Result) -> list[float]:
    """The mean number of running tasks in each column of the timeline."""
    origin, end, scale = result.start, result.end, _TIMELINE / (result.makespan or 1)
    steps, parts = [0] * (_TIMELINE + 2), [0.0] * (_TIMELINE + 1)
    for task in result.tasks:
        finished = task.finished
        since = (min(task.launched, end) - origin) * scale
        until = ((end if finished is None or finished > end else finished) - origin) * scale
        first, last = int(since), int(until)
        parts[first] -= since - first
        parts[last] += until - last
        steps[first] += 1
        steps[last] -= 1
    return [whole + part for whole, part in zip(accumulate(steps), parts[:_TIMELINE], strict=False)]


def _peak_cores(result: Result) -> int:
    changes = [(e.added, e.cores) for e in result.executors if e.added <= result.end]
    changes += [(e.removed, -e.cores) for e in result.executors if e.removed is not None]
    return max(accumulate(change for _, change in sorted(changes)), default=0)


def _sparkline(result: Result) -> str:
    top = (_peak_cores(result) or 1) / result.task_cpus
    return "".join(_LEVELS[min(8, math.ceil(round(8 * busy / top, 6)))] for busy in _busy_by_column(result))


def _totals(result: Result) -> Iterator[str]:
    def tally(counts: Counter[str]) -> str:
        return ", ".join(f"{n:,} {name}" for name, n in counts.most_common()) or "none"

    copies = sum(task.speculative for task in result.tasks)
    launched = f"{len(result.tasks):,} launched" + (f" ({copies:,} speculative)" if copies else "")
    lines = [("tasks", f"{launched}: {tally(result.outcomes())}"), ("locality", tally(result.localities()))]
    end = result.end
    used = result.task_cpus * sum(
        (end if task.finished is None or task.finished > end else task.finished) - task.launched
        for task in result.tasks
        if task.launched < end
    )
    share = f"{used / result.core_seconds:.0%}" if result.core_seconds else "none"
    cores = f"{share} busy, of {plural(_peak_cores(result), 'core')} on {plural(len(result.executors), 'executor')}"
    lines.append(("cores", cores))
    if lost := [e for e in result.executors if e.removed is not None and e.removed <= end]:
        first = min(lost, key=lambda executor: executor.removed or 0)
        others = f", and {len(lost) - 1:,} more" if len(lost) > 1 else ""
        lines.append(
            ("removed", f"executor {clip(first.id, 20)} at {duration(first.removed or 0)} ({first.reason}){others}")
        )
    errors = [(job.status, f"{clip(job.name, 22)}: {job.error}") for job in result.jobs if job.error]
    errors = errors or [("retried", f"stage {s.id}.{s.attempt}: {s.error}") for s in result.stages if s.error]
    for label, text in lines + errors[:1]:
        yield from textwrap.wrap(
            printable(text), WIDTH, initial_indent=label.ljust(10), subsequent_indent=" " * 10, max_lines=3
        )
