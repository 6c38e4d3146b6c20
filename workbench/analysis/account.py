"""One run, recorded or simulated, with where its time went and why."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from sparksim.analysis.breakdown import Breakdown
from sparksim.analysis.findings import Finding, findings
from sparksim.analysis.highlights import Stretch, highlights, stretches
from sparksim.analysis.history import History
from sparksim.analysis.queries import Query, queries
from sparksim.analysis.why import Why
from sparksim.simulation.result import Result


class RunKind(StrEnum):
    """What each run is called, wherever it is shown."""

    SIMULATED = "simulated"
    RECORDED = "recorded"
    REPLAYED = "replayed"
    CHANGED = "changed"


CAPTIONS: dict[str, str] = {
    RunKind.RECORDED: "What the log says happened.",
    RunKind.REPLAYED: "A simulation of the log, unchanged. Its task and stage ids, placements and times are its own.",
    RunKind.CHANGED: "A simulation of the log, changed. Its task and stage ids, placements and times are its own.",
}


@dataclass(repr=False, eq=False)
class Account:
    kind: str
    history: History
    result: Result

    @cached_property
    def breakdown(self) -> Breakdown:
        return Breakdown(self.history, self.result)

    @cached_property
    def why(self) -> Why:
        caveat = None if self.history.is_recorded else CAPTIONS.get(self.kind)
        return Why(self.history, self.breakdown, self.result, caveat)

    @cached_property
    def critical_path(self) -> list[Stretch]:
        return stretches(self.history, self.breakdown)

    @cached_property
    def highlights(self) -> list[str]:
        return highlights(self.history, self.why, self.breakdown, self.result, self.findings)

    @cached_property
    def findings(self) -> list[Finding]:
        return findings(self.history, self.breakdown)

    @cached_property
    def queries(self) -> list[Query]:
        return queries(self.history, self.breakdown)
