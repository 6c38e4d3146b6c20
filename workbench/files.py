"""Output files, which appear whole or not at all."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from sparksim.errors import InputError


def check_output(path: Path, inputs: Iterable[str | Path] = ()) -> None:
    """Refuses a path that cannot be written or that would replace an input. Call it before long work."""
    target = path.resolve()
    for source in map(Path, inputs):
        if source.exists() and ((target.exists() and target.samefile(source)) or source.resolve() in target.parents):
            raise InputError(f"{path}: writing there would alter the input {source}; choose another path")
    if target.is_dir():
        raise InputError(f"{path} is a folder; name a file")
    if not target.parent.is_dir():
        raise InputError(f"{path}: there is no folder {path.parent}; create it, or choose another path")


@contextmanager
def output_file(path: Path, inputs: Iterable[str | Path] = ()) -> Iterator[BinaryIO]:
    check_output(path, inputs)
    if path.exists() and not path.is_file():  # a device or a pipe, which must not be replaced
        with path.open("wb") as stream:
            yield stream
        return
    target = path.resolve()
    draft = target.with_name(f".sparksim-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as stream:
            yield stream
        draft.replace(target)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}") from error
    finally:
        draft.unlink(missing_ok=True)
