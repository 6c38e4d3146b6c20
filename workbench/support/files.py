"""Output files, which appear whole or not at all."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

from sparksim.support.errors import InputError

_noted: ContextVar[list[Path]] = ContextVar("noted inputs")


@contextmanager
def protecting_inputs() -> Iterator[None]:
    """Within this, every file given to `note_input` counts as an input of every output."""
    token = _noted.set([])
    try:
        yield
    finally:
        _noted.reset(token)


def note_input(path: Path) -> None:
    """For a file that another input names, and of which the writer of an output therefore knows nothing."""
    _noted.get([]).append(path)


def check_distinct(*outputs: Path) -> None:
    targets = [_resolved(path) for path in outputs if not _is_stream(path)]
    if len(set(targets)) < len(targets):
        raise InputError(f"{max(targets, key=targets.count)} is named for two outputs; give each its own path")


def check_output(path: Path, inputs: Iterable[str | Path] = ()) -> None:
    """Refuses a path that cannot be written or that would replace an input. Call it before long work."""
    with _reported(path):
        target = _resolved(path)
        for source in filter(os.path.exists, [*map(Path, inputs), *_noted.get([])]):
            if (target.exists() and target.samefile(source)) or _resolved(source) in target.parents:
                raise InputError(f"{path}: writing there would alter the input {source}; choose another path")
        if target.is_dir():
            raise InputError(f"{path} is a folder; name a file")
        if _is_stream(path):
            return
        if not target.parent.is_dir():
            raise InputError(f"{path}: there is no folder {path.parent}; create it, or choose another path")
        if not all(os.access(place, os.W_OK) for place in (target, target.parent) if place.exists()):
            raise InputError(f"{path} cannot be written: it or its folder is read-only; choose another path")


@contextmanager
def output_file(path: Path, inputs: Iterable[str | Path] = ()) -> Iterator[BinaryIO]:
    check_output(path, inputs)
    with _reported(path):
        if _is_stream(path):
            with path.open("ab") as stream:
                yield stream
            return
        target = _resolved(path)
        draft = target.with_name(f".sparksim-{os.urandom(6).hex()}.tmp")
        try:
            with draft.open("xb") as stream:
                if target.exists():  # a private file stays private
                    shutil.copymode(target, draft)
                yield stream
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def write_output(path: Path, text: str, inputs: Iterable[str | Path] = ()) -> None:
    with output_file(path, inputs) as stream:
        stream.write(text.encode())


def _resolved(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises RuntimeError on a loop of links


def _is_stream(path: Path) -> bool:
    """A device, a pipe, or an open descriptor, which may lead to a file. None of them may be replaced."""
    descriptor = str(path) in ("/dev/stdout", "/dev/stderr") or path.parent == Path("/dev/fd")
    return descriptor or (os.path.exists(path) and not path.is_file())  # noqa: PTH110 - for a name that is too long


@contextmanager
def _reported(path: Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}") from error
