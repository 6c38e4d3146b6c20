"""One stage as the findings look at it: its tasks' metrics, and its steps on the critical path."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sparksim.analysis.breakdown import Breakdown, Cause, Step
from sparksim.analysis.findings.finding import Finding, FindingKind
from sparksim.analysis.history import History
from sparksim.analysis.records import Launch, StageHistory
from sparksim.messages import SECOND


@dataclass
class StageCase:
    history: History
    breakdown: Breakdown
    stage: StageHistory
    steps: list[Step]

    @property
    def rdd(self) -> str:
        return self.stage.info.rdd.name

    @property
    def title(self) -> str:
        query = self.history.names.stage(self.rdd).query
        of_query = "" if query is None else f" of query {query}"
        return f"Stage {self.stage.info.stage_id}{of_query}{self.history.stage_aside(self.stage.info)}"

    @cached_property
    def launches(self) -> list[Launch]:
        """Those that ended."""
        return [launch for attempt in self.stage.attempts for launch in attempt.launches if launch.reason]

    @cached_property
    def slots(self) -> int:
        """The most that there were while it ran."""
        first = self.stage.attempts[0]
        return self.breakdown.occupancy.of(first).slots.peak(first.submitted, min(first.finished, self.breakdown.end))

    def running(self) -> Iterator[tuple[Step, Launch]]:
        return ((step, step.leg.launch) for step in self.steps if step.leg.kind == "running" and step.leg.launch)

    def time_in(self, share: Callable[[Launch], float]) -> float:
        """The microseconds of its path that go to something which takes this share of each launch.

        The path runs through a few tasks. The rest of it is their wait for the slots that the stage's others hold.
        """
        own = sum(step.length * share(launch) for step, launch in self.running())
        queued = sum(step.shares[Cause.ALL_SLOTS_BUSY] for step in self.steps if step.leg.kind == "waiting")
        return own + queued * self.mean(share) * self._own_part if queued else own

    def mean(self, share: Callable[[Launch], float]) -> float:
        """Over all its task time."""
        whole = sum(launch.took for launch in self.launches)
        return sum(launch.took * share(launch) for launch in self.launches) / whole if whole else 0

    @cached_property
    def _own_part(self) -> float:
        """How much of the slots that its critical tasks waited for went to this stage, and not to another."""
        own = every = 0
        for step in self.steps:
            since, until, kind, attempt, *_ = step.leg
            if kind == "waiting" and attempt:
                every += self.breakdown.occupancy.of(attempt).busy.area(since, until)
                own += sum(max(0, min(until, it.ended) - max(since, it.started)) for it in attempt.launches)
        return own / every if every else 0

    def finding(
        self, kind: FindingKind, time: float, summary: str, remedy: str, *what_if: str, **evidence: Any
    ) -> Finding:
        """The summary is what follows the stage's name."""
        return Finding(
            kind,
            round(time / SECOND, 6),
            f"{self.title} {summary}.",
            evidence,
            remedy,
            what_if,
            (self.history.stage_label(self.stage.info),),
            (self.rdd,),
            self.history.names.stage(self.rdd),
        )
