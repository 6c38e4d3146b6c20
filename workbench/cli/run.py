"""`sparksim run`."""

from typing import Annotated

import typer

from sparksim.cli import options


def run(
    scenario: Annotated[str, typer.Argument(help="A YAML file, or the name of a bundled scenario.")],
    executors: options.Executors = None,
    cores: options.Cores = None,
    conf: options.Conf = None,
    seed: options.Seed = None,
    json: options.Json = False,
    trace: options.Trace = False,
    event_log: options.EventLog = None,
) -> None:
    """Run a scenario, and check what it expects."""
    from sparksim.cli.console import say, write_bytes
    from sparksim.cli.export import exporting
    from sparksim.cli.running import play, with_options
    from sparksim.cli.summary import summary
    from sparksim.expectations import check_expectations, unexpectedly_stuck
    from sparksim.scenario import Expect, gallery, load_scenario
    from sparksim.scenario.loader import find_scenario
    from sparksim.simulation import Simulation

    loaded = load_scenario(scenario)
    changed = with_options(loaded, executors, cores, conf, seed)
    simulation = Simulation(changed)
    with exporting(simulation, event_log, [find_scenario(scenario)]):
        result = play(simulation, trace=trace)

    # A bundled scenario's expectations describe it as shipped. Those in a user's own file are that user's test.
    what_if = changed != loaded and find_scenario(scenario) == gallery().get(scenario)
    expect = Expect() if what_if else changed.expect
    checks = check_expectations(expect, result)
    missed = [check for check in checks if not check.holds]
    if json:
        write_bytes(result.json_chunks(expectations=[check._asdict() for check in checks]))
    else:
        print(summary(changed.name or scenario, result))
        if what_if:
            print("expect    not checked, as the options change this bundled scenario")
        elif checks:
            print(f"expect    {len(checks) - len(missed)} of {len(checks)} hold")
    for check in missed:
        say(f"missed {check.what}: wanted {check.wanted}, got {check.got}")
    stuck = unexpectedly_stuck(expect, result)
    if stuck:
        say(
            next(
                f"job {job.name} is stuck: {job.error}"
                for job in result.jobs
                if job.name == stuck[0] and job.status == "stuck"
            )
        )
    if missed or stuck:
        raise typer.Exit(1)
