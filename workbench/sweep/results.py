"""What each change in a sweep does to time and cost."""

from dataclasses import dataclass
from math import inf
from statistics import fmean
from typing import Any, NamedTuple

from sparksim.policies import settings
from sparksim.simulation.prediction import doubt_in_words
from sparksim.support.spreadsheets import csv_text

# More executors have stopped helping once the makespan is within this share of the best.
CLOSE_ENOUGH = 0.05
_SIZES = ("executors", settings.EXECUTOR_INSTANCES.key, settings.MAX_EXECUTORS.key, "cores")

Settings = dict[str, int | str]


class Run(NamedTuple):
    settings: Settings
    seed: int
    makespan: float | None = None
    core_seconds: float | None = None
    failed_jobs: int = 0  # failed or cancelled
    error: str | None = None  # why it gave no result, or was stuck
    at_least: bool = False  # its figures are only lower bounds
    # For a scenario from a log: the time with a job running, its range, and the doubt that widens that most.
    job_time: float | None = None
    low: float | None = None
    high: float | None = None
    widest: str | None = None


class Point(NamedTuple):
    """One combination of settings, over the seeds that gave a result."""

    settings: Settings
    makespan: float | None  # the mean
    fastest: float | None
    slowest: float | None
    core_hours: float | None
    errors: int
    failed_jobs: int  # the most in one run
    at_least: bool = False
    job_time: float | None = None  # the mean
    low: float | None = None
    high: float | None = None
    widest: str | None = None


class Enough(NamedTuple):
    """The least size that comes close to the best makespan, with the other settings held."""

    settings: Settings
    key: str
    value: int
    still_helping: bool  # it is the largest tried, so more might do better


@dataclass(frozen=True)
class Sweep:
    runs: list[Run]

    @property
    def points(self) -> list[Point]:
        groups: dict[tuple[int | str, ...], list[Run]] = {}
        for run in self.runs:
            groups.setdefault(tuple(run.settings.values()), []).append(run)
        return [_point(runs) for runs in groups.values()]

    @property
    def enough(self) -> list[Enough]:
        points = self.points
        key = next((key for key in _SIZES if len({point.settings.get(key) for point in points}) > 1), None)
        if key is None:
            return []
        curves: dict[tuple[tuple[str, int | str], ...], dict[int, float]] = {}
        fewest_failures = min((point.failed_jobs for point in points if not point.errors), default=0)
        for point in points:
            # A run that is short because a job failed has not been helped, and a lower bound cannot be compared.
            if point.makespan is not None and not (
                point.errors or point.at_least or point.failed_jobs > fewest_failures
            ):
                others = tuple(item for item in point.settings.items() if item[0] != key)
                curves.setdefault(others, {})[int(point.settings[key])] = point.makespan
        found = []
        for others, curve in curves.items():
            if len(curve) > 1:
                bar = min(curve.values()) * (1 + CLOSE_ENOUGH)
                size = min(size for size, makespan in curve.items() if makespan <= bar)
                found.append(Enough(dict(others), key, size, size == max(curve)))
        return found

    @property
    def doubt(self) -> str | None:
        """What widens the widest range most, in words."""
        ranged = (point for point in self.points if point.low and point.widest)
        point = max(ranged, key=lambda point: _high(point) / (point.low or 1), default=None)
        return doubt_in_words(point.widest) if point and point.widest else None

    def to_dict(self) -> dict[str, list[dict[str, Any]]]:
        return {name: [row._asdict() for row in getattr(self, name)] for name in ("runs", "points", "enough")}

    def to_csv(self) -> str:
        """A row for each run. The columns of a range are there only if some run has one."""
        end = None if any(run.widest for run in self.runs) else Run._fields.index("job_time")
        rows = ((*run.settings.values(), *run[1:end]) for run in self.runs)
        return csv_text([*self.runs[0].settings, *Run._fields[1:end]], rows)


def _point(runs: list[Run]) -> Point:
    times = [run.makespan for run in runs if run.makespan is not None]
    if not times:
        return Point(runs[0].settings, None, None, None, None, len(runs), 0)
    hours = fmean(run.core_seconds for run in runs if run.core_seconds is not None) / 3600
    errors, failed = len(runs) - len(times), max(run.failed_jobs for run in runs)
    figures = round(fmean(times), 6), min(times), max(times), round(hours, 9)
    point = Point(runs[0].settings, *figures, errors, failed, any(run.at_least for run in runs))
    if not (ranged := [run for run in runs if run.widest]):
        return point
    gloomiest = max(ranged, key=_high)
    time, low = round(fmean(run.job_time or 0 for run in ranged), 6), min(run.low or 0 for run in ranged)
    return point._replace(job_time=time, low=low, high=gloomiest.high, widest=gloomiest.widest)


def _high(row: Run | Point) -> float:
    return inf if row.high is None else row.high
