"""Running a scenario from start to end in one call."""

from collections.abc import Mapping
from typing import Unpack

from sparksim.actors import ActorClasses
from sparksim.simulation.assembly import Source
from sparksim.simulation.parts import Parts
from sparksim.simulation.result import Result
from sparksim.simulation.simulation import Simulation


class Options(Parts, total=False):
    """As for `Simulation`."""

    executors: int | None
    cores: int | None
    conf: Mapping[str, object] | None
    seed: int | None
    classes: ActorClasses | None


def run(scenario: Source, **options: Unpack[Options]) -> Result:
    """Runs a Scenario, a mapping in the shape of the YAML, a file, or a bundled scenario by name.

    A job that fails or is stuck is a row of the result, and no exception. It may be called inside a running loop.
    """
    return Simulation(scenario, **options).run()
