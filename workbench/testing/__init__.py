"""Property testing for the scheduler, and for policies and actors of your own."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sparksim.checking.invariant import Invariant as Invariant
    from sparksim.checking.invariant import InvariantViolation as InvariantViolation
    from sparksim.checking.invariants import INVARIANTS as INVARIANTS
    from sparksim.checking.observer import after as after
    from sparksim.checking.observer import on as on
    from sparksim.testing.faults import ALL_FAULTS as ALL_FAULTS
    from sparksim.testing.faults import SURVIVABLE as SURVIVABLE
    from sparksim.testing.faults import Faults as Faults
    from sparksim.testing.generators import FEATURES as FEATURES
    from sparksim.testing.machine import SchedulerMachine as SchedulerMachine
    from sparksim.testing.search import Report as Report
    from sparksim.testing.search import fuzz as fuzz
    from sparksim.testing.strategies import clusters as clusters
    from sparksim.testing.strategies import confs as confs
    from sparksim.testing.strategies import lineages as lineages
    from sparksim.testing.strategies import scenarios as scenarios
    from sparksim.testing.strategies import workloads as workloads
    from sparksim.testing.trial import check as check

# Loaded on first use, so that an invariant of your own does not wait for hypothesis.
_MODULES = {
    "testing.faults": ("ALL_FAULTS", "SURVIVABLE", "Faults"),
    "testing.generators": ("FEATURES",),
    "checking.invariant": ("Invariant", "InvariantViolation"),
    "checking.invariants": ("INVARIANTS",),
    "testing.machine": ("SchedulerMachine",),
    "checking.observer": ("after", "on"),
    "testing.search": ("Report", "fuzz"),
    "testing.strategies": ("clusters", "confs", "lineages", "scenarios", "workloads"),
    "testing.trial": ("check",),
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}

if not TYPE_CHECKING:  # a type checker that saw this would let any misspelt name pass
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"sparksim.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
