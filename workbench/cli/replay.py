"""`sparksim replay`."""

from typing import TYPE_CHECKING, Annotated

import typer

from sparksim.cli import options
from sparksim.cli.changes import FOR_A_LOG, takes_changes

if TYPE_CHECKING:
    from sparksim.scenario.changes import Changes

Log = Annotated[str, typer.Argument(help="A Spark event log: a file, a rolling directory, a zip, or an fsspec URL.")]


@takes_changes(FOR_A_LOG)
def replay(
    log: Log,
    *,
    changes: "Changes",
    json: options.Json = False,
    trace: options.Trace = False,
    event_log: options.EventLog = None,
    html: options.Html = None,
) -> None:
    """Re-schedule a Spark event log, as it was or with changes."""
    from sparksim.cli.comparison import comparison
    from sparksim.cli.console import say, write_bytes
    from sparksim.cli.logs import open_replay, warn_of_missed_faults, with_changes
    from sparksim.cli.running import exporting, play
    from sparksim.eventlog.predicting import prediction_for
    from sparksim.simulation import Simulation
    from sparksim.support.files import check_output, write_output

    inputs = [log, *changes.files]
    for path in filter(None, (event_log, html)):
        check_output(path, inputs)
    base = open_replay(log, changes, what_if=bool(changes), keep_log=bool(html))
    runs = {"recorded": base.recorded, "replayed": base.replayed}
    result, history, guesses = base.replayed, None, base.guesses
    if changes or trace or event_log or html:
        simulation = Simulation(with_changes(base.scenario, changes))
        guesses = base.assumed([simulation.scenario])
        if html:
            from sparksim.analysis.history import History

            history = History(simulation)
        with exporting(simulation, event_log, inputs):
            result = play(simulation, trace=trace)
        warn_of_missed_faults(changes, simulation.scenario, result)
    if changes:
        runs["changed"] = result
    prediction = prediction_for(base.scenario, changes, result)
    if html and history:
        from sparksim.analysis.account import Account
        from sparksim.analysis.explanation import of_replay
        from sparksim.analysis.subject import Subject

        explanation = of_replay(base, Account([*runs][-1], history, result), Subject(base.scenario, changes))
        explanation.prediction = prediction
        write_output(html, explanation.to_html(), inputs)
    if json:
        extra = {"replayed": base.replayed, "prediction": prediction.to_dict()} if prediction else {}
        facts = {"replay_error": round(base.error, 6), "guesses": guesses, "notes": base.notes}
        write_bytes(result.json_chunks(recorded=base.recorded, **extra, **facts, names=base.names.to_dict()))
    else:
        print(comparison(base, runs, guesses, prediction))
    if stuck := next((job for job in result.jobs if job.status == "stuck"), None):
        say(f"job {stuck.name} is stuck: {stuck.error}")
        raise typer.Exit(1)
