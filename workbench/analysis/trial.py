"""One simulated change: its outcome beside the unchanged run's, and the words for the difference."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from sparksim.analysis.candidates import Candidate
from sparksim.simulation.result import Result
from sparksim.support.wording import bounded, core_hours, duration


class Gain(StrEnum):
    """What a change achieves, in order of importance."""

    SUCCESS = "success"
    MAKESPAN = "makespan"
    JOB = "job"
    COST = "cost"


class Outcome(NamedTuple):
    """The little that is kept of a trial's result. Jobs go by name and repeat, as their ids depend on timing."""

    makespan: float
    core_seconds: float
    succeeded: dict[tuple[str, int], float]
    unsuccessful: dict[tuple[str, int], float]
    side_effects: tuple[str, ...] = ()
    at_least: bool = False

    @classmethod
    def of(cls, result: Result, side_effects: Sequence[str] = ()) -> "Outcome":
        outcome = cls(result.makespan, result.core_seconds, {}, {}, tuple(side_effects), result.at_least)
        runs: Counter[str] = Counter()
        for job in result.jobs:
            runs[job.name] += 1
            end = result.end if job.finished is None else job.finished
            times = outcome.succeeded if job.status == "succeeded" else outcome.unsuccessful
            times[job.name, runs[job.name]] = 0 if job.submitted is None else round(end - job.submitted, 6)
        return outcome


@dataclass
class Trial:
    """One change, and what simulating it showed."""

    candidate: Candidate
    before: Outcome
    after: Outcome
    gain: Gain | None = None
    # The job that it rescues or speeds up.
    job: tuple[str, int] | None = None
    # Why it is not advised.
    objection: str | None = None

    @property
    def change(self) -> str:
        return str(self.candidate.change)

    @property
    def saves(self) -> float:
        return round(self.before.makespan - self.after.makespan, 6)

    @property
    def extra_core_hours(self) -> float:
        return round((self.after.core_seconds - self.before.core_seconds) / 3600, 6)

    @property
    def assumes(self) -> list[str]:
        return [*self.candidate.assumes, *self.after.side_effects]

    @property
    def is_setting(self) -> bool:
        return self.candidate.change.executors is None and self.candidate.change.cores is None

    @property
    def effect(self) -> str:
        before, after = self.before, self.after
        run = f"{bounded(duration(before.makespan), before.at_least)} to {duration(after.makespan)}"
        same = f"the run {f'goes from {run}' if self.saves else 'takes as long'}"
        if self.job and self.gain is Gain.SUCCESS:
            return f"job {self.job[0]} succeeds, and the run takes {bounded(duration(after.makespan), after.at_least)}"
        if self.gain is Gain.COST:
            return f"saves {1 - after.core_seconds / before.core_seconds:.0%} of the core time; {same}"
        whole = f"saves {bounded(duration(self.saves), before.at_least)}, from {run}"
        if self.job is None:
            return whole
        was, now = before.succeeded[self.job], after.succeeded[self.job]
        job = f"job {self.job[0]} goes from {duration(was)} to {duration(now)}"
        return f"{job}; {same}" if self.gain is Gain.JOB else f"{whole}; {job}"

    @property
    def cost(self) -> str:
        before, after = self.before.core_seconds, self.after.core_seconds
        if self.gain is Gain.SUCCESS or core_hours(after) == core_hours(before):
            return f"{core_hours(after)} core-hours{'' if self.gain is Gain.SUCCESS else ', as before'}"
        share = f" ({after / before - 1:+.0%})" if before else ""
        return f"{core_hours(after)} core-hours instead of {core_hours(before)}{share}"

    def worth(self) -> float:
        """Its gain, comparable with others of the same kind."""
        if self.gain is Gain.SUCCESS:
            return 1 / (1 + self.after.makespan)
        if self.job and self.gain is Gain.JOB:
            return self.before.succeeded[self.job] - self.after.succeeded[self.job]
        return self.before.core_seconds - self.after.core_seconds if self.gain is Gain.COST else self.saves

    def to_dict(self) -> dict[str, Any]:
        data = {"change": self.change, "saves": self.saves, "summary": self.candidate.summary}
        data |= {"makespan": self.after.makespan, "core_hours": round(self.after.core_seconds / 3600, 6)}
        data |= {"extra_core_hours": self.extra_core_hours, "at_least": self.after.at_least}
        if self.objection:
            return data | {"objection": self.objection}
        return data | {"gain": self.gain, "effect": self.effect, "assumes": self.assumes}
