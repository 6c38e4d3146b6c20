"""A sweep's results as a table."""

import textwrap

from sparksim.cli.table import WIDTH, clip, table
from sparksim.simulation.budget import Budget
from sparksim.support.wording import LOWER_BOUND, bounded, core_hours, duration, plural, span_of
from sparksim.sweep.results import CLOSE_ENOUGH, Point, Sweep, label

_ROWS_SHOWN, _CURVES_SHOWN = 60, 8


def grid_summary(title: str, sweep: Sweep) -> str:
    points, doubt = sweep.points, sweep.doubt
    spread = len(sweep.runs) > len(points)
    keys = [clip(key.removeprefix("spark."), 40) for key in points[0].settings]
    header = [*keys, *_figures(points[0], spread, sweep.budget)]
    header += ["with a job running"] * bool(doubt)
    rows = [
        [
            *(clip(str(value), 24) for value in point.settings.values()),
            *_figures(point, spread, sweep.budget).values(),
            *[_range(point)] * bool(doubt),
            _trouble(point),
        ]
        for point in points[:_ROWS_SHOWN]
    ]
    lines = [f"{clip(title, 50)}: {plural(len(sweep.runs), 'run')}", ""]
    lines += table([*header, ""], rows, right=range(len(header)))
    if len(points) > _ROWS_SHOWN:
        lines.append(f"and {len(points) - _ROWS_SHOWN:,} more (--csv and --json have all)")
    if any(point.at_least for point in points):
        lines += ["", *textwrap.wrap(LOWER_BOUND, WIDTH)]
    if doubt:
        lines += ["", *textwrap.wrap(doubt, WIDTH, break_on_hyphens=False)]
    for number, (others, key, value, still_helping) in enumerate(sweep.enough[:_CURVES_SHOWN]):
        size = label({key: value})
        verdict = f"more than {size} saves under {CLOSE_ENOUGH:.0%}"
        if still_helping:
            verdict = f"more may still help: {size} is the most tried"
        lines += [""] * (number == 0)
        lines.append(f"with {label(others)}, {verdict}" if others else verdict)
    if choice := sweep.deadline_verdict:
        lines += ["", *textwrap.wrap(choice, WIDTH, break_on_hyphens=False)]
    return "\n".join(lines)


def _figures(point: Point, spread: bool, budget: Budget) -> dict[str, str]:
    """By their headings."""
    times = {"makespan": point.makespan}
    if spread:
        times |= {"fastest": point.fastest, "median": point.median, "p95": point.p95, "slowest": point.slowest}
    cells = {name: None if time is None else duration(time) for name, time in times.items()}
    if budget == Budget():
        cells["core-hours"] = None if point.core_hours is None else core_hours(point.core_hours * 3600)
    else:
        held = point.held_core_hours
        cells["cost" if budget.price else "core-hours held"] = None if held is None else budget.amount(held * 3600)
    figures = {name: bounded(text, point.at_least) if text else "-" for name, text in cells.items()}
    return figures | ({"late": f"{point.miss_chance:.0%}"} if spread and budget.deadline else {})


def _range(point: Point) -> str:
    return "-" if point.low is None else span_of(point.low, point.high)


def _trouble(point: Point) -> str:
    found = [f"{plural(point.errors, 'run')} with no result"] * bool(point.errors)
    return ", ".join(found + [f"{plural(point.failed_jobs, 'job')} failed"] * bool(point.failed_jobs))
