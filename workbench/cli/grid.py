"""A sweep's results as a table."""

import textwrap

from sparksim.cli.table import WIDTH, clip, table
from sparksim.support.wording import LOWER_BOUND, bounded, core_hours, duration, plural, span_of
from sparksim.sweep.results import CLOSE_ENOUGH, Point, Settings, Sweep

_ROWS_SHOWN, _CURVES_SHOWN = 60, 8


def grid_summary(title: str, sweep: Sweep) -> str:
    points, doubt = sweep.points, sweep.doubt
    spread = len(sweep.runs) > len(points)
    keys = [clip(key.removeprefix("spark."), 40) for key in points[0].settings]
    header = [*keys, "makespan", *(["fastest", "slowest"] if spread else []), "core-hours"]
    header += ["with a job running"] * bool(doubt)
    rows = [
        [
            *(clip(str(value), 24) for value in point.settings.values()),
            *_figures(point, spread),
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
    return "\n".join(lines)


def label(chosen: Settings) -> str:
    return clip(", ".join(f"{key}={value}" for key, value in chosen.items()), 200)


def _figures(point: Point, spread: bool) -> list[str]:
    times = [point.makespan, point.fastest, point.slowest] if spread else [point.makespan]
    hours = "-" if point.core_hours is None else bounded(core_hours(point.core_hours * 3600), point.at_least)
    return [*("-" if time is None else bounded(duration(time), point.at_least) for time in times), hours]


def _range(point: Point) -> str:
    return "-" if point.low is None else span_of(point.low, point.high)


def _trouble(point: Point) -> str:
    found = [f"{plural(point.errors, 'run')} with no result"] * bool(point.errors)
    return ", ".join(found + [f"{plural(point.failed_jobs, 'job')} failed"] * bool(point.failed_jobs))
