"""Two recorded runs side by side, and whether the newer may pass."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sparksim.analysis.comparing.factors import Factor, factors
from sparksim.analysis.comparing.matching import match_stages, newly_failed
from sparksim.analysis.comparing.measures import RunMeasures, StageMeasures, measure
from sparksim.simulation.result import JobRow
from sparksim.support.errors import InputError
from sparksim.support.wording import core_hours, data_size, duration, plural

# Below this share of the stages' time in stages that both runs have, they may not be runs of one program.
_ALIKE = 0.5


@dataclass(frozen=True)
class StageDifference:
    """One of the two is None for a stage that came or went."""

    old: StageMeasures | None
    new: StageMeasures | None
    causes: dict[Factor, float]

    @property
    def seconds(self) -> float:
        return round((self.new.seconds if self.new else 0) - (self.old.seconds if self.old else 0), 6)

    @property
    def cause(self) -> Factor | None:
        return _leading(self.causes, self.seconds)

    @property
    def name(self) -> str:
        return next(str(each.known_as) for each in (self.new, self.old) if each)

    def evidence(self, factor: Factor | None) -> str:
        """The figures that show this factor at work."""
        old, new = self.old, self.new
        if not (old and new):
            return f"only in the {'old' if old else 'new'} run"
        match factor:
            case Factor.DATA if old.rows != new.rows and old.rows and new.rows:
                return f"{old.rows:,} to {new.rows:,} rows"
            case Factor.DATA:
                before, after = (it.file_bytes + it.shuffle_read or it.shuffle_written for it in (old, new))
                return f"{data_size(before)} to {data_size(after)}"
            case Factor.TASKS:
                return f"{duration(old.task_time)} to {duration(new.task_time)} of task time"
            case Factor.SLOTS if new.without_slots - old.without_slots > abs(self.causes[factor]) / 2:
                return f"{duration(new.without_slots)} with no executor"
            case Factor.SLOTS:
                return f"{round(old.slots, 1):g} to {round(new.slots, 1):g} slots"
            case Factor.PARTITIONS if old.tasks == new.tasks:
                return f"it reads from {old.parents_tasks:,}, then {new.parents_tasks:,} map tasks"
            case Factor.PARTITIONS:
                return f"{old.tasks:,} to {new.tasks:,} tasks"
            case Factor.SKEW:
                return f"{old.largest:.0%} to {new.largest:.0%} of the rows in one task"
            case Factor.FAILURES if not (old.whole and new.whole):
                return f"it did not finish in the {'new' if old.whole else 'old'} run"
            case Factor.FAILURES:
                lost = " to ".join(duration(it.wasted + it.retrying) for it in (old, new))
                return f"{old.failed_tasks:,} to {new.failed_tasks:,} failed tasks; {lost} spent doing work again"
            case Factor.DRIVER | Factor.LOCALITY:
                waits = " to ".join(duration(it.launched_late + it.without_launch) for it in (old, new))
                return f"{waits} with tasks waiting beside free slots"
            case Factor.OVERLAP:
                return f"it ran for {duration(old.running)}, then {duration(new.running)}, beside other stages"
        return ""

    def to_dict(self) -> dict[str, Any]:
        data = {"old": self.old and self.old.id, "new": self.new and self.new.id, "seconds": self.seconds}
        words = {"name": self.name, "cause": self.cause, "evidence": self.evidence(self.cause)}
        causes = {str(factor): seconds for factor, seconds in self.causes.items() if seconds}
        return data | words | {"causes": causes, "before": _figures(self.old), "after": _figures(self.new)}


@dataclass(repr=False)
class RunComparison:
    old: RunMeasures
    new: RunMeasures
    # The largest change first.
    stages: list[StageDifference]
    newly_failed: list[JobRow]

    def __repr__(self) -> str:
        return f"<RunComparison: {self.headline}>"

    @property
    def seconds(self) -> float:
        """How much longer the new run's makespan is."""
        return round(self.new.makespan - self.old.makespan, 6)

    @cached_property
    def between_stages(self) -> float:
        """The change in the time in which no stage was running."""
        return round(self.seconds - sum(stage.seconds for stage in self.stages), 6)

    @cached_property
    def causes(self) -> dict[Factor, float]:
        """Every factor's seconds, the largest change first. They add up to `seconds`."""
        found = {factor: sum(stage.causes.get(factor, 0.0) for stage in self.stages) for factor in Factor}
        found[Factor.DRIVER] += self.between_stages
        return _rounded(found)

    @property
    def cause(self) -> Factor | None:
        return _leading(self.causes, self.seconds)

    @property
    def headline(self) -> str:
        old, new = self.old, self.new
        if not self.cause:
            return f"Both runs took {duration(new.makespan)}."
        change = f"{duration(abs(self.seconds))} {'slower' if self.seconds > 0 else 'faster'}"
        times = f"{duration(old.makespan)} to {duration(new.makespan)}{_percent(old.makespan, new.makespan)}"
        return f"The new run is {change}, from {times}. The main cause is {self.cause.label(self.seconds)}."

    @property
    def cost(self) -> str:
        old, new = self.old.core_seconds, self.new.core_seconds
        return f"{core_hours(old)} to {core_hours(new)} core-hours{_percent(old, new)}"

    @property
    def warnings(self) -> list[str]:
        found = [f"{run.name}: {note}" for run in (self.old, self.new) for note in run.notes]
        shared = [each for stage in self.stages if stage.old and stage.new for each in (stage.old, stage.new)]
        whole = sum(stage.seconds for run in (self.old, self.new) for stage in run.stages)
        if sum(stage.seconds for stage in shared) < _ALIKE * whole:
            found.append("most of the time is in stages that only one run has, so these may be different programs")
        return found

    @property
    def troubles(self) -> list[str]:
        """What makes the new run worse than the old, however quick it is."""
        found = []
        for status, words in (("failed", "newly failed"), ("cancelled", "got cancelled"), ("stuck", "did not finish")):
            if ids := [job.id for job in self.newly_failed if job.status == status]:
                more = f" and {plural(len(ids) - 1, 'more job')}" * (len(ids) > 1)
                found.append(f"job {ids[0]}{more} {words}")
        if not found and self.old.has_end and not self.new.has_end and len(self.new.jobs) < len(self.old.jobs):
            found.append(f"the new log stops after {plural(len(self.new.jobs), 'job')} of {len(self.old.jobs):,}")
        return found

    def regressions(self, max_slower: float | None = None, max_cost: float | None = None) -> list[str]:
        """Why a CI job should fail, if it should. The limits are fractions of the old run's figures."""
        found = self.troubles
        for what, limit, old, new in (
            ("makespan", max_slower, self.old.makespan, self.new.makespan),
            ("cost", max_cost, self.old.core_seconds, self.new.core_seconds),
        ):
            if limit is not None and not limit >= 0:
                raise InputError(f"the limit on the {what} must be 0 or more, not {limit}")
            if limit is not None and round(new - old * (1 + limit), 6) > 0:
                rise = f"by {new / old - 1:.1%}" if old else "from nothing"
                found.append(f"the {what} rose {rise}, past the limit of {limit * 100:g}%")
        return found

    def to_dict(self) -> dict[str, Any]:
        """What `compare --json` prints."""
        runs = {
            key: {"log": run.name, "makespan": run.makespan, "core_hours": round(run.core_seconds / 3600, 6)}
            for key, run in (("old", self.old), ("new", self.new))
        }
        return runs | {
            "headline": self.headline,
            "seconds": self.seconds,
            "cause": self.cause,
            "causes": {str(factor): seconds for factor, seconds in self.causes.items()},
            "between_stages": self.between_stages,
            "stages": [stage.to_dict() for stage in self.stages],
            "newly_failed": [job.id for job in self.newly_failed],
            "warnings": self.warnings,
        }


def compare(old: str | os.PathLike[str], new: str | os.PathLike[str], *, names: bool = False) -> RunComparison:
    """Reads the event logs of two runs of one application, and says why they differ.

    `names` keeps descriptions and table names, which may hold secrets.
    """
    before, after = measure(old, names=names), measure(new, names=names)
    pairs = match_stages(before, after)
    dynamic = before.is_dynamic or after.is_dynamic
    stages = [
        StageDifference(was, now, _rounded(factors(was, now, slots_follow_tasks=dynamic))) for now, was in pairs.items()
    ]
    stages += [
        StageDifference(stage, None, _rounded({factor: -stage.seconds}))
        for stage, factor in _unmatched(before, set(pairs.values()), after)
    ]
    stages += [
        StageDifference(None, stage, _rounded({factor: stage.seconds}))
        for stage, factor in _unmatched(after, set(pairs), before)
    ]
    stages.sort(key=lambda stage: -abs(stage.seconds))
    return RunComparison(before, after, stages, newly_failed(before, after))


def _unmatched(run: RunMeasures, matched: set[StageMeasures], other: RunMeasures) -> list[tuple[StageMeasures, Factor]]:
    """A stage that the other run never reached is no change to the program."""
    reached = max((stage.place for stage in matched), default=(-1, 0))
    return [
        (
            stage,
            Factor.FAILURES if not stage.whole or (other.stopped_early and stage.place >= reached) else Factor.STAGES,
        )
        for stage in run.stages
        if stage not in matched
    ]


def _rounded(seconds: dict[Factor, float]) -> dict[Factor, float]:
    return {factor: round(seconds[factor], 6) + 0.0 for factor in sorted(seconds, key=lambda it: -abs(seconds[it]))}


def _leading(causes: dict[Factor, float], seconds: float) -> Factor | None:
    """The largest of those that point the way that the whole went."""
    return max(causes, key=lambda factor: causes[factor] * seconds) if seconds else None


def _percent(old: float, new: float) -> str:
    return f" ({new / old - 1:+z.1%})" if old else ""


def _figures(stage: StageMeasures | None) -> dict[str, float] | None:
    names = "seconds", "tasks", "rows", "task_time", "slots", "failed_tasks"
    return {name: round(getattr(stage, name), 6) for name in names} if stage else None
