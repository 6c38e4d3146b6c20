"""The commands, and how the process ends."""

import os
import sys
from typing import Annotated

import typer

from sparksim.cli import import_log, reference, replay, run, sweep
from sparksim.cli.console import say
from sparksim.errors import InputError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("run")(run.run)
app.command("replay")(replay.replay)
app.command("import")(import_log.import_log)
app.command("sweep")(sweep.sweep)
app.command("list")(reference.list_scenarios)
app.command("show")(reference.show)
app.command("schema")(reference.schema)
app.command("settings")(reference.settings)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"sparksim {version('sparksim')}")
        raise typer.Exit


@app.callback()
def sparksim(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Apache Spark's scheduler, in virtual time. Start with: sparksim run rides"""


def main() -> None:
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        try:
            app(prog_name="sparksim")
        finally:
            sys.stdout.flush()
    except InputError as error:
        say(f"error: {error}")
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        os._exit(141)  # a normal exit would try to flush again, and complain
