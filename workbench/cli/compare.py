"""`sparksim compare`."""

import re
from typing import Annotated

import typer

from sparksim.cli import options


def _share(text: str) -> float:
    """The sign is needed, as a bare 0.1 could be meant as a tenth or as a thousandth."""
    if not re.fullmatch(r"[0-9]*\.?[0-9]+ ?%", text):
        raise typer.BadParameter("write a percentage of 0 or more, such as 10%")
    return float(text[:-1]) / 100


def compare(
    old: Annotated[str, typer.Argument(metavar="OLD", help="The event log of the run to compare with.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The event log of another run of the same application.")],
    max_slower: Annotated[
        float | None,
        typer.Option(metavar="N%", parser=_share, help="Exit 1 if the makespan rose by more, or a job newly failed."),
    ] = None,
    max_cost: Annotated[
        float | None,
        typer.Option(metavar="N%", parser=_share, help="Exit 1 if the core-hours rose by more, or a job newly failed."),
    ] = None,
    names: options.Names = False,
    json: options.Json = False,
) -> None:
    """Say why one run of an application was slower or faster than another."""
    from sparksim.analysis.comparing import comparison
    from sparksim.cli.console import say, warn, write_json
    from sparksim.cli.differences import differences_text
    from sparksim.support.errors import InputError

    if old == new == "-":
        raise InputError("standard input can hold only one of the two logs; give the other as a file")
    compared = comparison.compare(old, new, names=names)
    for warning in compared.warnings:
        warn(warning)
    is_gate = max_slower is not None or max_cost is not None
    regressions = compared.regressions(max_slower, max_cost) if is_gate else []
    if json:
        write_json(compared.to_dict() | {"regressions": regressions})
    else:
        print(differences_text(compared))
    for regression in regressions:
        say(f"failed: {regression}")
    if regressions:
        raise typer.Exit(1)
