"""Running a driver program from start to end in one call."""

from collections.abc import Awaitable, Callable
from typing import Generic, NamedTuple, TypeVar, Unpack

from sparksim.rdd.context import Context
from sparksim.simulation.assembly import Source
from sparksim.simulation.result import Result
from sparksim.simulation.simulation import Options, Simulation
from sparksim.support.errors import SimulationError

T = TypeVar("T")


class DriverResult(NamedTuple, Generic[T]):
    """What the program returned, and how its jobs were scheduled."""

    value: T
    result: Result


def run_driver(
    main: Callable[[Context], Awaitable[T]], scenario: Source | None = None, **options: Unpack[Options]
) -> DriverResult[T]:
    """Runs `async def main(sc)` in virtual time. The scenario gives the cluster, the settings and any faults."""
    with Simulation(scenario, **options) as simulation:
        program = simulation.start(main)
        result = simulation.run()
    if program.cancelled() or not program.done():
        cause = next((job.error for job in result.jobs if job.status == "stuck"), "it was cancelled")
        raise SimulationError(f"the driver program did not finish: {cause}")
    return DriverResult(program.result(), result)
