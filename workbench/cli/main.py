"""The commands, and how the process ends."""

import os
import signal
import sys
from typing import Annotated, NoReturn

import typer

from sparksim.cli import explain, fuzz, import_log, reference, replay, run, sweep
from sparksim.cli.console import say
from sparksim.errors import CheckFailed, InputError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("run")(run.run)
app.command("fuzz")(fuzz.fuzz)
app.command("replay")(replay.replay)
app.command("import")(import_log.import_log)
app.command("sweep")(sweep.sweep)
app.command("explain")(explain.explain)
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
    # The same bytes in every locale. A stream that the caller closed is None.
    sys.stdout, sys.stderr = (stream or open(os.devnull, "w") for stream in (sys.stdout, sys.stderr))  # noqa: PTH123, SIM115
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    # As an exception, so that half-written files are removed and workers stopped.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        try:
            app(prog_name="sparksim")
        finally:
            sys.stdout.flush()
    except BaseException as error:
        _end(error)


def _end(error: BaseException) -> NoReturn:
    """Turns all that is not a fault in sparksim into an exit status and at most a line of text."""
    # typer turns a closed pipe into exit status 1, and an actor wraps whatever it meets.
    cause = error.__context__ if isinstance(error, SystemExit) and error.code == 1 else error.__cause__
    if isinstance(cause, BrokenPipeError) or (isinstance(error, RuntimeError) and isinstance(cause, MemoryError)):
        error = cause
    match error:
        case KeyboardInterrupt():
            sys.exit(130)
        case BrokenPipeError():
            os._exit(141)  # a normal exit would try to flush again, and complain
        case CheckFailed():
            say(str(error))
            sys.exit(1)
        case InputError():
            _fail(str(error))
        case MemoryError():
            _fail("this needs more memory than there is; use fewer partitions or jobs")
        case OSError(strerror=str(reason)):
            _fail(f"{error.filename or 'the output cannot be written'}: {reason}")
    raise error


def _fail(problem: str) -> NoReturn:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # what a full disk refused is still in the buffer
    try:
        say(f"error: {problem}")
    except OSError:
        os._exit(2)
    sys.exit(2)
