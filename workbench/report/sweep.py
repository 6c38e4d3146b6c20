"""A sweep as the page plots it: one varied key along the axis, and a line for each combination of the others."""

from collections.abc import Mapping, Sequence
from typing import Any

from sparksim.simulation.budget import Budget
from sparksim.sweep.results import Point, Run, Sweep

# Colour and dash together tell this many lines apart. The table has them all.
_MOST_LINES = 14


def sweep_data(runs: Sequence[Mapping[str, Any]], budget: Budget) -> dict[str, Any]:
    sweep = Sweep([Run(**{name: run[name] for name in Run._fields if name in run}) for run in runs], budget)
    points = sweep.points
    keys = list(points[0].settings) if points else []
    values = {key: list(dict.fromkeys(point.settings[key] for point in points)) for key in keys}

    def is_count(key: str) -> bool:
        return all(str(value).isdecimal() for value in values[key])

    axis = max(keys, key=lambda key: (len(values[key]) > 1, is_count(key), len(values[key])), default="")
    counts = bool(axis) and is_count(axis)
    ticks = sorted(values[axis], key=int) if counts else values.get(axis, ["as given"])
    lines: dict[str, list[Point | None]] = {}
    for point in points:
        label = ", ".join(f"{key}={value}" for key, value in point.settings.items() if key != axis)
        line = lines.setdefault(label, [None] * len(ticks))
        line[ticks.index(point.settings[axis]) if axis else 0] = point
    return {
        "axis": axis,
        "ticks": [str(tick) for tick in ticks],
        "positions": [int(tick) for tick in ticks] if counts else list(range(len(ticks))),
        "lines": [
            {"label": label, "points": [point and point._asdict() for point in line]}
            for label, line in list(lines.items())[:_MOST_LINES]
        ],
        "lines_left_out": max(0, len(lines) - _MOST_LINES),
        "columns": keys,
        "rows": [point._asdict() for point in points],
        "enough": [each._asdict() for each in sweep.enough],
        "cheapest": (cheapest := sweep.cheapest) and cheapest.settings,
        "deadline": budget.deadline,
        "deadline_verdict": sweep.deadline_verdict,
        "doubt": sweep.doubt,
        "seeds": len({run.seed for run in sweep.runs}),
    }
