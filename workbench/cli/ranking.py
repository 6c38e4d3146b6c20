"""A scan's results in the terminal."""

from collections.abc import Iterator

from sparksim.analysis.ranking import Ranking, ScannedLog
from sparksim.cli.table import clip, fitted, labelled
from sparksim.support.errors import printable, some
from sparksim.support.wording import duration, plural

_ROWS_SHOWN, _FIXES_SHOWN, _ERRORS_SHOWN = 20, 5, 5
_NAME_WIDTH = 29


def ranking_text(ranking: Ranking) -> str:
    sections = [
        labelled("", f"{clip(ranking.title, 60)}: {ranking.headline}", 4, 0),
        [*_table(ranking)],
        [*_fixes(ranking)],
        [*_left_out(ranking)],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _more(rest: list[ScannedLog]) -> list[str]:
    return [f"and {len(rest):,} more (--csv, --json and --html have all)"] if rest else []


def _tail(name: str) -> str:
    """Applications' ids differ at their ends."""
    return name if len(name) <= _NAME_WIDTH else f"…{name[1 - _NAME_WIDTH :]}"


def _table(ranking: Ranking) -> Iterator[str]:
    rows = [
        (
            *(str(place), _tail(each.log), "!" * bool(each.warnings)),
            *(ranking.amount(each.core_hours), duration(each.makespan or 0), *ranking.changes(each)),
        )
        for place, each in enumerate(ranking.read[:_ROWS_SHOWN], 1)
    ]
    if rows:
        header = "", "application", "", ranking.unit, "makespan", "fix: cost", "time"
        yield from fitted(header, rows, loose=1, right=(0, 3, 4, 5, 6))
    if any(row[2] for row in rows):
        yield "! The log is incomplete, or its replay is rough. `explain` says more."
    yield from _more(ranking.read[_ROWS_SHOWN:])


def _fixes(ranking: Ranking) -> Iterator[str]:
    fixed = [each for each in ranking.read if each.fix]
    yield from ["Best fixes, simulated"] * bool(fixed)
    for place, each in enumerate(fixed[:_FIXES_SHOWN], 1):
        yield f"{place}. {printable(each.log)}"
        yield from labelled("", f"{each.fix}: {each.effect}.", 4, 3)
        yield f"   {printable(each.change or '')}"  # on one line, to be copied
        yield from labelled("", f"Warning: {' '.join(each.warnings)}", 3, 3) if each.warnings else ()
    yield from _more(fixed[_FIXES_SHOWN:])


def _left_out(ranking: Ranking) -> Iterator[str]:
    yield from ["Could not be read"] * bool(ranking.unread)
    for each in ranking.unread[:_ERRORS_SHOWN]:
        yield from labelled("- ", f"{each.log}: {each.error}", 4, 2)
    yield from _more(ranking.unread[_ERRORS_SHOWN:])
    if skipped := ranking.skipped:
        yield from labelled("", f"Skipped {plural(len(skipped), 'other file')}: {some(skipped, 3)}", 2, 0)
