"""`sparksim import`."""

from pathlib import Path
from typing import Annotated

import typer

from sparksim.cli import options
from sparksim.cli.replay import Executors, Fault, Log, Pools


def import_log(
    log: Log,
    out: Annotated[
        Path | None, typer.Option("--out", "--output", "-o", metavar="FILE", help="By default, standard output.")
    ] = None,
    executors: Executors = None,
    cores: options.Cores = None,
    conf: options.Conf = None,
    pools: Pools = None,
    fault: Fault = None,
    seed: options.Seed = None,
) -> None:
    """Write the scenario that `replay` would run for a Spark event log."""
    from dataclasses import replace

    from sparksim.cli.console import say, write_bytes
    from sparksim.cli.logs import Changes, open_replay
    from sparksim.eventlog.annotate import annotated_yaml
    from sparksim.scenario import parse_scenario
    from sparksim.support.errors import InputError
    from sparksim.support.files import check_output, output_file
    from sparksim.support.wording import plural

    changes = Changes.parse(executors, cores, conf, pools, fault, seed)
    inputs = [log, *changes.files]
    if out:
        check_output(out, inputs)
    replay = open_replay(log, what_if=bool(changes))
    text = annotated_yaml(replace(replay, scenario=changes.apply(replay.scenario))).encode()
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
