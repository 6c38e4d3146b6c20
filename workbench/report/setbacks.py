"""Every executor that was lost, and all the work that was run again, in order of time."""

from collections.abc import Iterator
from typing import NamedTuple

from sparksim.analysis.account import Account
from sparksim.analysis.records import Attempt, Launch
from sparksim.messages import SECOND
from sparksim.report.costliest import attempts_zoom
from sparksim.report.labels import Labels
from sparksim.report.tables import MOST_ROWS, Table, Zoom, figures, times, words
from sparksim.report.timeline import was_lost
from sparksim.support.errors import shortened


class _Setback(NamedTuple):
    time: float
    what: str
    # Those that it cut short, or ran again.
    launches: list[Launch]
    zoom: Zoom


def setbacks(account: Account) -> Table | None:
    every = sorted([*_losses(account), *_reruns(account)], key=lambda each: each.time)
    rows, end = every[:MOST_ROWS], account.breakdown.end
    work = (sum(max(0, min(it.ended, end) - it.started) for it in row.launches) / SECOND for row in rows)
    columns = [
        times("At", (row.time for row in rows)),
        words("What", (row.what for row in rows)),
        figures("Tasks", (len(row.launches) for row in rows)),
        times("Task time", work),
    ]
    aside = f"the first {len(rows):,} of {len(every):,}" if len(rows) < len(every) else ""
    zooms = [row.zoom for row in rows]
    return Table("setbacks", "Losses and reruns", aside, columns, zooms, ("At", "ascending"), 12) if rows else None


def _losses(account: Account) -> Iterator[_Setback]:
    for row in account.result.executors:
        if row.removed is not None and row.removed <= account.result.end and was_lost(row):
            executor = account.history.executors.get(row.id)
            launches = executor.launches if executor else []
            cut = [each for each in launches if each.reason and each.reason.name == "ExecutorLostFailure"]
            why = "" if row.reason in (None, "lost") else f": {row.reason}"
            zoom = Zoom(min((each.started / SECOND for each in cut), default=row.removed), row.removed)
            yield _Setback(row.removed, f"Executor {row.id} on {row.host} was lost{why}", cut, zoom)


def _reruns(account: Account) -> Iterator[_Setback]:
    for stage in account.history.stages.values():
        for before, attempt in zip([None, *stage.attempts], stage.attempts, strict=False):
            again = attempt.launches if before else [each for each in attempt.launches if each.redo or _is_retry(each)]
            if before or again:
                name = Labels.of(account.history).stage(attempt.stage_id, attempt.info.rdd.name)
                what = f"Stage {attempt.label}{name and f' ({name})'} {_why(before, again)}"
                time = (attempt.submitted if before else again[0].started) / SECOND
                yield _Setback(time, what, again, attempts_zoom([attempt], account.breakdown.end))


def _why(before: Attempt | None, again: list[Launch]) -> str:
    if before and before.error:
        return f"ran again, as attempt {before.label} failed: {shortened(before.error, 160)}"
    if any(each.redo for each in again):
        return "computed again what was lost"
    return "ran again" if before else "tried tasks again"


def _is_retry(launch: Launch) -> bool:
    return launch.task.attempt > 0 and not launch.task.speculative
