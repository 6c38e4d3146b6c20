"""`--event-log`."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from sparksim.cli.console import warn
from sparksim.simulation import Simulation


def exporting(simulation: Simulation, path: Path | None, inputs: Iterable[str | Path]) -> AbstractContextManager[None]:
    """Run the simulation inside this. With no path it costs nothing, not even the writer's imports."""
    if path is None:
        return nullcontext()
    from sparksim.eventlog.writer import event_log

    return event_log(simulation, path, inputs, warn)
