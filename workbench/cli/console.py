"""Writing to the terminal: results on standard output, and all else on standard error."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from sparksim.support.errors import printable

_QUIET_SECONDS = 0.5


def say(text: str) -> None:
    """To standard error, with any control characters spelt out."""
    sys.stdout.flush()  # so that the two keep their order where they go to one place
    print("\n".join(map(printable, text.split("\n"))), file=sys.stderr)


def warn(text: str) -> None:
    say(f"warning: {printable(text)}")


class Warnings:
    """Warns, and keeps what it said, so that a summary can leave it room on the screen."""

    def __init__(self) -> None:
        self.said: list[str] = []

    def __call__(self, text: str) -> None:
        self.said.append(f"warning: {text}")
        warn(text)


def write_bytes(chunks: Iterable[bytes]) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.writelines(chunks)
    sys.stdout.buffer.write(b"\n")


def write_json(data: object) -> None:
    import orjson

    write_bytes([orjson.dumps(data)])


@contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    """A line that is redrawn in place, if standard error is a terminal and the work takes a while."""
    next_draw = time.monotonic() + _QUIET_SECONDS
    drawn = False
    can_redraw = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"

    def show(text: str) -> None:
        nonlocal next_draw, drawn
        if can_redraw and time.monotonic() >= next_draw:
            next_draw, drawn = time.monotonic() + 0.1, True
            # A line that wrapped would be left behind at each redraw.
            columns = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            print(f"\r{printable(text)[: columns - 1]}\x1b[K", end="", file=sys.stderr, flush=True)

    try:
        yield show
    finally:
        if drawn:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
