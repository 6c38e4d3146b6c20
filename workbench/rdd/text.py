"""Text files, cut into partitions as Hadoop's TextInputFormat cuts them."""

import os
import re
from codecs import BOM_UTF8
from glob import glob
from pathlib import Path
from typing import Any

from sparksim.support.errors import InputError

_LOCAL_SCHEME = re.compile("^file:(//)?")
_LOCAL_BLOCK = 32 * 2**20
# The last split may be this much larger than the others.
_SLOP = 1.1


def read_splits(name: str | os.PathLike[str], min_partitions: int, *, decode: bool) -> list[list[Any]]:
    """The lines of each partition of a file, a folder's files, or the files that match a pattern."""
    name = os.fspath(name)
    names = [name] if os.path.exists(name) else name.split(",")  # noqa: PTH110 - a long list is no error
    try:
        contents = [(path, path.read_bytes()) for each in names for path in _files(_LOCAL_SCHEME.sub("", each))]
    except OSError as error:
        raise InputError(f"{error.filename}: this cannot be read: {error.strerror}") from None
    size = min(max(sum(len(content) for _, content in contents) // min_partitions, 1), _LOCAL_BLOCK)
    splits: list[list[Any]] = []
    for path, content in contents:
        try:
            splits += ([line.decode() if decode else line for line in split] for split in _split(content, size))
        except UnicodeDecodeError:
            raise InputError(f"{path}: this is not UTF-8 text; decompress it, or save it as UTF-8") from None
    return splits


def _files(name: str) -> list[Path]:
    matches = [name] if os.path.exists(name) else sorted(glob(name))  # noqa: PTH110, PTH207 - absolute patterns too
    if not matches:
        raise InputError(f"{name}: there is no such file, and none matches it as a pattern; check the path")
    files = []
    for path in map(Path, matches):
        files += sorted(path.iterdir()) if path.is_dir() else [path]
    # Such as _SUCCESS and .crc files.
    return [path for path in files if path == Path(name) or not path.name.startswith(("_", "."))]


def _split(content: bytes, size: int) -> list[list[bytes]]:
    splits: list[list[bytes]] = [[]] if content else []
    while len(content) - (len(splits) - 1) * size > _SLOP * size:
        splits.append([])
    start = 0
    for line in content.splitlines(keepends=True):
        text = (line if start else line.removeprefix(BOM_UTF8)).rstrip(b"\r\n")
        # A line that starts exactly on a boundary belongs to the split before it.
        splits[min(max(start - 1, 0) // size, len(splits) - 1)].append(text)
        start += len(line)
    return splits
