"""A symptom that a run's metrics show, and the time on the critical path that it touches."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from sparksim.eventlog.names import KnownAs
from sparksim.support.wording import duration


class FindingKind(StrEnum):
    SKEW = "skew"
    SPILL = "spill"
    GC = "gc"
    FETCH_WAIT = "fetch_wait"
    OUT_OF_MEMORY = "out_of_memory"
    TOO_FEW_TASKS = "too_few_tasks"
    TINY_TASKS = "tiny_tasks"
    IDLE_CLUSTER = "idle_cluster"

    @property
    def label(self) -> str:
        return "Garbage collection" if self is FindingKind.GC else self.replace("_", " ").capitalize()


@dataclass(frozen=True)
class Finding:
    kind: FindingKind
    # On the critical path. Findings overlap, so theirs do not add up.
    seconds: float
    # The evidence, in words and in figures.
    summary: str
    evidence: Mapping[str, Any]
    # What usually helps, and the options that simulate it. Without those it cannot be simulated.
    remedy: str
    what_if: tuple[str, ...] = ()
    # The stages that show it, the costliest first: a log's ids, and the names that a what-if takes.
    stages: tuple[int, ...] = ()
    rdds: tuple[str, ...] = ()
    known_as: KnownAs = KnownAs()  # noqa: RUF009  (a tuple)

    @property
    def stage(self) -> int | None:
        """The one that the evidence is of. None for a finding about the whole cluster."""
        return self.stages[0] if self.stages else None

    @property
    def heading(self) -> str:
        # Spark does not time a spill, and nothing says how much of a tiny task is overhead.
        most = "up to " if self.kind in (FindingKind.SPILL, FindingKind.TINY_TASKS) else ""
        where = "of the run" if self.kind is FindingKind.IDLE_CLUSTER else "on the critical path"
        label = self.kind.label + ("" if self.evidence.get("certain", True) else ", perhaps")
        return f"{label}: {most}{duration(self.seconds)} {where}" if self.seconds else label

    @property
    def cure(self) -> str:
        return f"{self.remedy}." if self.what_if else f"{self.remedy}. This was not simulated."

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": self.kind.value,
            "stage": self.stage,
            "stages": list(self.stages),
            "seconds": self.seconds,
            "summary": self.summary,
            "evidence": dict(self.evidence),
            "remedy": self.remedy,
            "what_if": list(self.what_if),
            **self.known_as.to_dict(),
        }
