"""One run, recorded or simulated, with where its time went and why."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property

from sparksim.analysis.breakdown import Breakdown
from sparksim.analysis.highlights import Stretch, highlights, memory_losses, stretches
from sparksim.analysis.history import History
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


def status_word(status: str, *, recorded: bool) -> str:
    """A job with no end in a log was not stuck: the log was cut, or is still being written."""
    return "unfinished" if recorded and status == "stuck" else status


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
        return highlights(self.why, self.breakdown, self.result) + memory_losses(self.history)
