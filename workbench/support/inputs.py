"""Opens a path, or `-` for standard input. A pipe's first bytes can be looked at, and remain for its reader."""

import io
import sys
from pathlib import Path
from typing import Any

_looked_at: dict[str, io.BufferedReader] = {}  # a pipe cannot be opened twice, so it waits here


def open_input(location: str) -> io.BufferedReader:
    if location in _looked_at:
        return _looked_at.pop(location)
    if location == "-" and sys.stdin:
        return io.BufferedReader(Pipe(sys.stdin.buffer, owned=False))
    stream = Path(location).open("rb")  # noqa: SIM115 - the caller closes it
    return stream if stream.seekable() else io.BufferedReader(Pipe(stream))


def first_bytes(location: str, count: int) -> bytes:
    """At most a buffer's worth. The location must be read next, with `open_input`."""
    stream = open_input(location)
    head = stream.peek(count)[:count]
    if stream.seekable():
        stream.close()
    else:
        _looked_at[location] = stream
    return head


class Pipe(io.RawIOBase):
    """A stream that cannot seek. Each read is filled, so that a peek sees as much as it would of a file."""

    def __init__(self, stream: Any, *, owned: bool = True) -> None:
        self._stream, self._owned = stream, owned

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        filled = 0
        while filled < len(buffer) and (data := self._stream.read(len(buffer) - filled)):
            buffer[filled : filled + len(data)] = data
            filled += len(data)
        return filled

    def close(self) -> None:
        if self._owned:
            self._stream.close()
        super().close()
