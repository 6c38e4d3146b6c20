"""`sparksim run`."""

from contextlib import nullcontext
from heapq import nlargest
from typing import TYPE_CHECKING, Annotated

import typer

from sparksim.cli import options
from sparksim.cli.changes import FOR_ANY_INPUT, takes_changes

if TYPE_CHECKING:
    from sparksim.scenario import Scenario
    from sparksim.scenario.changes import Changes


@takes_changes(FOR_ANY_INPUT)
def run(
    scenario: Annotated[str, typer.Argument(help="A YAML file (- for standard input), or a bundled scenario's name.")],
    *,
    changes: "Changes",
    check: Annotated[bool, typer.Option("--check", help="Apply the scheduler's invariants.")] = False,
    strict: options.Strict = False,
    json: options.Json = False,
    trace: options.Trace = False,
    event_log: options.EventLog = None,
    html: options.Html = None,
) -> None:
    """Run a scenario, and check what it expects."""
    from sparksim.cli.console import Warnings, say, write_bytes
    from sparksim.cli.missed import missed_faults
    from sparksim.cli.running import exporting, load, play, with_options
    from sparksim.cli.summary import summary
    from sparksim.cli.table import height, labelled
    from sparksim.cli.verdict import Verdict
    from sparksim.scenario import gallery
    from sparksim.scenario.loader import find_scenario
    from sparksim.scenario.resolve import executor_groups
    from sparksim.simulation import Simulation
    from sparksim.support.collector import make_room_for

    warn = Warnings()
    loaded = load(scenario, warn)
    changed = with_options(loaded, changes, warn)
    make_room_for(sum(group.count for group in executor_groups(changed)), _tasks_to_make_room_for(changed))
    simulation = Simulation(changed.model_copy(update={"check": "strict" if strict else changed.check or check}))
    inputs, report = [find_scenario(scenario)], None
    if html:
        from sparksim.analysis.subject import Subject
        from sparksim.cli.findings import RunReport

        report = RunReport(html, inputs, simulation, Subject(loaded, changes))
    with exporting(simulation, event_log, inputs):
        result = play(simulation, trace=trace)
    prediction = None
    if loaded.cluster.recorded:  # any other scenario starts sooner without these imports
        from sparksim.eventlog.predicting import prediction_for

        prediction = prediction_for(loaded, changes, result)
    for notice in missed_faults(changed.faults, result):
        warn(notice)

    # A bundled scenario's expectations describe it as shipped. Those in a user's own file are that user's test.
    what_if = changed != loaded and scenario in gallery() and find_scenario(scenario) == gallery()[scenario]
    verdict = Verdict(changed.expect, result, what_if=what_if)
    checker = simulation.checker
    with report.written_around(result, prediction) if report else nullcontext():
        if json:
            extra: dict[str, object] = {"prediction": prediction.to_dict()} if prediction else {}
            extra |= {"known_defects": result.defects} if checker else {}
            write_bytes(result.json_chunks(expectations=[check._asdict() for check in verdict.checks], **extra))
        else:
            lines = labelled("predicted", str(prediction), 4) if prediction else []
            lines += [*verdict.lines(), *([f"check     {checker.verdict()}"] if checker else [])]
            spare = height([*warn.said, *lines[1:], *verdict.complaints])
            print(summary(changed.name or scenario, result, spare=spare), *lines, sep="\n")
        for violation in checker.defects.values() if checker else ():
            say(violation.headline)
        verdict.complain()
    if verdict.complaints:
        raise typer.Exit(1)


def _tasks_to_make_room_for(scenario: "Scenario") -> int:
    """The two sides of one job's shuffle, at most. Each stage that ends leaves garbage that only a collection frees."""
    from sparksim.scenario.lineage import partition_counts

    is_one_job = [each.job.repeat for each in scenario.named_jobs] == [1]
    return sum(nlargest(2, partition_counts(scenario.rdds).values())) if is_one_job else 0
