"""`sparksim import`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sparksim.cli.changes import FOR_A_LOG, takes_changes
from sparksim.cli.replay import Log

if TYPE_CHECKING:
    from sparksim.scenario.changes import Changes


@takes_changes(FOR_A_LOG)
def import_log(
    log: Log,
    out: Annotated[
        Path | None, typer.Option("--out", "--output", "-o", metavar="FILE", help="By default, standard output.")
    ] = None,
    *,
    changes: "Changes",
) -> None:
    """Write the scenario that `replay` would run for a Spark event log."""
    from dataclasses import replace

    from sparksim.cli.console import say, write_bytes
    from sparksim.cli.logs import open_replay, with_changes
    from sparksim.cli.running import play
    from sparksim.eventlog.annotate import annotated_yaml
    from sparksim.eventlog.predicting import prediction_for
    from sparksim.scenario import parse_scenario
    from sparksim.simulation import Simulation
    from sparksim.support.errors import InputError
    from sparksim.support.files import check_output, output_file
    from sparksim.support.wording import plural

    inputs = [log, *changes.files]
    if out:
        check_output(out, inputs)
    replay = open_replay(log, changes, what_if=bool(changes))
    scenario = with_changes(replay.scenario, changes)
    if changes and (prediction := prediction_for(replay.scenario, changes, play(Simulation(scenario)))):
        scenario = scenario.replace(doubts=prediction.factors)
    text = annotated_yaml(replace(replay, scenario=scenario)).encode()
    try:
        parse_scenario(text, "its scenario")  # so that nothing is written which `run` would refuse
    except InputError as error:
        raise InputError(f"this log cannot be imported, but `replay` can run it: {error}") from None
    if out is None:
        write_bytes([text.rstrip()])
        return
    with output_file(out, inputs) as stream:
        stream.write(text)
    say(f"wrote {out}: {plural(len(replay.scenario.jobs), 'job')}, with what was assumed listed at the top")
