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
    from sparksim.bridges.realtime import AsyncioBridge as AsyncioBridge
    from sparksim.bridges.simpy_bridge import SimPyBridge as SimPyBridge
    from sparksim.policies import PolicyError as PolicyError
    from sparksim.rdd.context import Context as Context
    from sparksim.rdd.context import JobError as JobError
    from sparksim.rdd.driver import DriverResult as DriverResult
    from sparksim.rdd.driver import run_driver as run_driver
    from sparksim.rdd.rdd import RDD as RDD
    from sparksim.scenario import Scenario as Scenario
    from sparksim.scenario import load_scenario as load_scenario
    from sparksim.simulation import Simulation as Simulation
    from sparksim.simulation.api import run as run
    from sparksim.simulation.assembly import ScenarioWarning as ScenarioWarning
    from sparksim.simulation.harness import Harness as Harness
    from sparksim.simulation.host_jobs import JobHandle as JobHandle
    from sparksim.simulation.result import Result as Result
    from sparksim.support.errors import InputError as InputError

# Each is imported on first use, so that the command line starts quickly.
_HOMES = {
    "actors": ("ActorError", "SimulationError"),
    "analysis.explanation": ("Explanation", "explain"),
    "simulation.api": ("run",),
    "rdd.driver": ("DriverResult", "run_driver"),
    "simulation.assembly": ("ScenarioWarning",),
    "simulation.harness": ("Harness",),
    "simulation.host_jobs": ("JobHandle",),
    "bridges.realtime": ("AsyncioBridge",),
    "bridges.simpy_bridge": ("SimPyBridge",),
    "support.errors": ("InputError",),
    "policies": ("PolicyError",),
    "rdd.context": ("Context", "JobError"),
    "rdd.rdd": ("RDD",),
    "simulation.result": ("Result",),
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
