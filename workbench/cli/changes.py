"""The options of a what-if, which reach a command as one value."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sparksim.cli import options
from sparksim.support.errors import InputError, quoted

if TYPE_CHECKING:
    from sparksim.scenario.changes import Changes

Command = Callable[..., None]

FOR_ANY_INPUT: dict[str, Any] = {
    "executors": options.Executors,
    "cores": options.Cores,
    "conf": options.Conf,
    "partitions": Annotated[
        list[str] | None, typer.Option(metavar="STAGE=N", help="Cut a stage's work into N tasks. May be repeated.")
    ],
    "even": Annotated[
        list[str] | None, typer.Option(metavar="STAGE", help="Spread a stage's rows evenly. May be repeated.")
    ],
    "data": Annotated[float | None, typer.Option(metavar="FACTOR", help="The input is so many times as large.")],
    "seed": options.Seed,
}
WITH_CALIBRATION = FOR_ANY_INPUT | {
    "calibrate": Annotated[
        list[str] | None,
        typer.Option(metavar="LOG", help="Learn from another run of the same application. May be repeated."),
    ]
}
FOR_A_LOG = WITH_CALIBRATION | {
    "executors": Annotated[
        int | None, typer.Option(metavar="N", help="N fixed executors, with no dynamic allocation.")
    ],
    "pools": Annotated[
        Path | None, typer.Option(metavar="FILE", help="Schedule FAIR, with the pools in this XML file.")
    ],
    "fault": Annotated[
        list[str] | None,
        typer.Option(metavar="YAML", help="Add a fault, such as '{kill_executor: 3, at: 90s}'. May be repeated."),
    ],
}


def takes_changes(offered: dict[str, Any]) -> Callable[[Command], Command]:
    """Shows typer these options in place of a command's `changes` parameter."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_options(**given: Any) -> None:
            command(changes=_parse(**{name: given.pop(name) for name in offered}), **given)

        parameters: list[inspect.Parameter] = []
        for each in inspect.signature(command).parameters.values():
            if each.name == "changes":
                parameters += [each.replace(name=name, annotation=kind, default=None) for name, kind in offered.items()]
            else:
                parameters.append(each)
        vars(with_options)["__signature__"] = inspect.Signature(parameters)
        with_options.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_options

    return decorate


def _parse(
    conf: list[str] | None, partitions: list[str] | None, fault: list[str] | None = None, **as_typed: Any
) -> "Changes":
    from sparksim.scenario.changes import Changes, parse_conf, parse_pairs

    counts = parse_pairs("--partitions", partitions or (), "STAGE=N, such as stage-7=4")
    return Changes.of(partitions=counts, conf=parse_conf(conf or ()), faults=map(_fault, fault or ()), **as_typed)


def _fault(text: str) -> Any:
    from sparksim.scenario.document import Document

    braced = text if text.lstrip().startswith("{") else f"{{{text}}}"
    fault = Document(braced, f"--fault {quoted(text)}").data
    if not isinstance(fault, dict) or None in fault.values():
        raise InputError(f"--fault {quoted(text)}: write it as in a scenario, such as '{{kill_executor: 3, at: 90s}}'")
    return fault
