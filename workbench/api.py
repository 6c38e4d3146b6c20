"""The two calls that run something from start to end."""

from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar, Unpack

from sparksim.actors import ActorClasses, SimulationError
from sparksim.embedding.assembly import Source
from sparksim.embedding.parts import Parts
from sparksim.result import Result
from sparksim.simulation import Simulation

if TYPE_CHECKING:
    from sparksim.rdd.context import Context

T = TypeVar("T")


class Options(Parts, total=False):
    """As for `Simulation`."""

    executors: int | None
    cores: int | None
    conf: Mapping[str, object] | None
    seed: int | None
    classes: ActorClasses | None


class DriverResult(NamedTuple, Generic[T]):
    """What the program returned, and how its jobs were scheduled."""

    value: T
    result: Result


def run(scenario: Source, **options: Unpack[Options]) -> Result:
    """Runs a Scenario, a mapping in the shape of the YAML, a file, or a bundled scenario by name.

    A job that fails or is stuck is a row of the result, and no exception. It may be called inside a running loop.
    """
    return Simulation(scenario, **options).run()


def run_driver(
    main: Callable[["Context"], Awaitable[T]], scenario: Source | None = None, **options: Unpack[Options]
) -> DriverResult[T]:
    """Runs `async def main(sc)` in virtual time. The scenario gives the cluster, the settings and any faults."""
    with Simulation(scenario, **options) as simulation:
        program = simulation.start(main)
        result = simulation.run()
    if program.cancelled() or not program.done():
        cause = next((job.error for job in result.jobs if job.status == "stuck"), "it was cancelled")
        raise SimulationError(f"the driver program did not finish: {cause}")
    return DriverResult(program.result(), result)
