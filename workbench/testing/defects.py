"""Where Spark's own rules break an invariant. The model keeps each of these, and a check counts it without failing."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from sparksim.testing.checker import Checker


class Defect(NamedTuple):
    name: str


class KnownDefects:
    def __init__(self, checker: "Checker") -> None:
        self._ledger = checker.ledger

    def recognise(self, invariant: str, evidence: Mapping[str, Any]) -> Defect | None:
        return None
