"""Apache Spark's scheduler as message-passing actors in virtual time.

`run` plays a scenario, `run_driver` a driver program, and `Simulation` lets a host own the clock.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sparksim.actors import ActorError as ActorError
    from sparksim.actors import SimulationError as SimulationError
    from sparksim.analysis.explanation import Explanation as Explanation
    from sparksim.analysis.explanation import explain as explain
    from sparksim.api import DriverResult as DriverResult
    from sparksim.api import run as run
    from sparksim.api import run_driver as run_driver
    from sparksim.embedding.assembly import ScenarioWarning as ScenarioWarning
    from sparksim.embedding.harness import Harness as Harness
    from sparksim.embedding.jobs import JobHandle as JobHandle
    from sparksim.embedding.realtime import AsyncioBridge as AsyncioBridge
    from sparksim.embedding.simpy_bridge import SimPyBridge as SimPyBridge
    from sparksim.errors import InputError as InputError
    from sparksim.policies import PolicyError as PolicyError
    from sparksim.rdd.context import Context as Context
    from sparksim.rdd.context import JobError as JobError
    from sparksim.rdd.rdd import RDD as RDD
    from sparksim.result import Result as Result
    from sparksim.scenario import Scenario as Scenario
    from sparksim.scenario import load_scenario as load_scenario
    from sparksim.simulation import Simulation as Simulation

# Each is imported on first use, so that the command line starts quickly.
_HOMES = {
    "actors": ("ActorError", "SimulationError"),
    "analysis.explanation": ("Explanation", "explain"),
    "api": ("DriverResult", "run", "run_driver"),
    "embedding.assembly": ("ScenarioWarning",),
    "embedding.harness": ("Harness",),
    "embedding.jobs": ("JobHandle",),
    "embedding.realtime": ("AsyncioBridge",),
    "embedding.simpy_bridge": ("SimPyBridge",),
    "errors": ("InputError",),
    "policies": ("PolicyError",),
    "rdd.context": ("Context", "JobError"),
    "rdd.rdd": ("RDD",),
    "result": ("Result",),
    "scenario": ("Scenario", "load_scenario"),
    "simulation": ("Simulation",),
}

if not TYPE_CHECKING:  # a type checker that saw this would let any misspelt name pass
    __all__ = sorted(name for names in _HOMES.values() for name in names)

    def __getattr__(name: str) -> object:
        if name in ("actors", "messages", "policies", "scenario"):
            return import_module(f"{__name__}.{name}")
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{home}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
