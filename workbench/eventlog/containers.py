"""Finds the parts of one application's log in a file, a directory or a zip, and streams their lines in order."""

import io
import os
import re
import zipfile
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import PurePosixPath
from tempfile import TemporaryFile
from typing import IO

from sparksim.eventlog import limits
from sparksim.eventlog.codecs import CODECS, BrokenStream, decompress
from sparksim.eventlog.limits import MIB, LogError
from sparksim.eventlog.sources import Part, few, files_at, why_unreadable
from sparksim.support import driver_logs
from sparksim.support.files import note_input
from sparksim.support.inputs import first_bytes

_ROLLED_NAME = re.compile(r"events_(\d{1,9})_([^.]+)")
_ROLLOVER_NUMBER = re.compile(rb'"Rollover Number"\s*:\s*(\d{1,9})')
_CONTEXT_ID = re.compile(rb'"SparkContext Id"\s*:\s*(-?\d+)')
_EVENT = re.compile(rb'\s*\{[^\n]*?"Event"\s*:')
_HEAD_BYTES = 4096
_ZIP_MAGIC = b"PK\x03\x04"


@contextmanager
def open_log(location: str) -> Iterator[list[Part]]:
    """The parts of the log at a path or an fsspec URL, oldest first."""
    try:
        with ExitStack() as stack:
            files, is_directory = files_at(location)
            if is_directory:
                parts = _one_application(files)
                note_input(*(part.path for part in parts if part.path))  # a link may lead out of the directory
                yield parts
                return
            note_input(location)
            stream = stack.enter_context(files[0].open())
            if stream.peek(4).startswith(_ZIP_MAGIC):
                archive = zipfile.ZipFile(stream if stream.seekable() else stack.enter_context(_copied(stream)))
                yield _one_application(_zip_members(stack.enter_context(archive)))
            else:
                yield [replace(files[0], opener=lambda: stream)]  # read once: it may be a pipe
    except (zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError) as error:
        raise LogError(f"the zip cannot be read ({error}); download it again, or unpack it") from error
    except OSError as error:
        raise LogError(why_unreadable(error)) from None


@contextmanager
def _copied(stream: io.BufferedReader) -> Iterator[IO[bytes]]:
    """A zip's index is at its end, so one that cannot seek goes to a nameless file first."""
    with TemporaryFile() as copy:
        while chunk := stream.read(MIB):
            copy.write(chunk)
            if copy.tell() > limits.MAX_LOG_BYTES:
                raise LogError(f"the zip is past the limit of {limits.MAX_LOG_BYTES >> 30} GiB")
        yield copy


def looks_like_log(location: str) -> bool:
    """Whether this is meant as an event log rather than a scenario, judged by its first bytes."""
    if "://" in location or os.path.isdir(location):  # noqa: PTH112 - Path.is_dir raises on an overlong name
        return True
    try:
        head = first_bytes(location, _HEAD_BYTES)
    except (OSError, ValueError):
        return False
    compressed = head.startswith((_ZIP_MAGIC, *CODECS))
    return compressed or _EVENT.match(head.removeprefix(BOM_UTF8)) is not None


def read_lines(part: Part) -> Iterator[tuple[int, bytes]]:
    """Each line that is not blank, with its number. Raises BrokenStream after the last whole one."""
    allowed = limits.MAX_LOG_BYTES
    if part.stored_bytes:
        allowed = min(allowed, max(limits.EXPANSION_GRACE_BYTES, part.stored_bytes * limits.MAX_EXPANSION))
    number = total = 0
    rest = bytearray()
    with part.open() as stream:
        for chunk in decompress(stream):
            total += len(chunk)
            end = chunk.find(b"\n")
            if len(rest) + (len(chunk) if end < 0 else end) > limits.MAX_LINE_BYTES:
                raise LogError(f"line {number + 1} is longer than the limit of {limits.MAX_LINE_BYTES // MIB} MiB")
            if total > allowed:
                raise LogError(
                    f"it expands past the limit of {limits.MAX_EXPANSION} times its size "
                    f"or {limits.MAX_LOG_BYTES >> 30} GiB, which no real event log does"
                )
            if end < 0:
                rest += chunk
            elif not rest and chunk.isspace():
                number += chunk.count(b"\n")
            else:
                lines = chunk.split(b"\n")
                lines[0] = bytes(rest + lines[0]).removeprefix(BOM_UTF8)
                rest = bytearray(lines.pop())
                for line in lines:
                    number += 1
                    if line and not line.isspace():
                        yield number, line
    if rest.strip():
        yield number + 1, bytes(rest).removeprefix(BOM_UTF8)


def _zip_members(archive: zipfile.ZipFile) -> list[Part]:
    members = [member for member in few(archive.infolist()) if not member.filename.endswith("/")]
    if any(member.flag_bits & 1 for member in members):
        raise LogError("the zip is encrypted; unpack it first")
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise LogError("the zip uses a method other than deflate; unpack it first")
    size = sum(member.file_size for member in members)
    stored = sum(member.compress_size for member in members)
    if size > min(limits.MAX_LOG_BYTES, max(limits.EXPANSION_GRACE_BYTES, stored * limits.MAX_EXPANSION)):
        raise LogError(
            f"the zip unpacks to {size // MIB:,} MiB, past the limit of {limits.MAX_EXPANSION} times its size "
            f"or {limits.MAX_LOG_BYTES >> 30} GiB"
        )
    return [Part(member.filename, member.compress_size, partial(archive.open, member)) for member in members]


def _one_application(files: list[Part]) -> list[Part]:
    """Passes over what is no log, such as markers and checksums, and puts the rest in order."""
    applications: dict[str, dict[int, Part]] = {}
    has_text_log = False
    for part in sorted(files, key=lambda part: (part.name.endswith(".compact"), part.name)):
        path = PurePosixPath(part.name)
        if path.name.startswith("."):
            continue
        head = _head(part)
        # A part that has only just been opened has no event yet.
        if (rolled := _ROLLED_NAME.match(path.name)) and head.lstrip()[:1] in (b"", b"{"):
            application, number = f"{path.parent}/{rolled[2]}", int(rolled[1]) - 1
        elif not _EVENT.match(head):
            has_text_log |= driver_logs.is_driver_log(head)
            continue
        elif (rollover := _ROLLOVER_NUMBER.search(head)) and (context := _CONTEXT_ID.search(head)):
            application, number = context[1].decode(), int(rollover[1])
        else:
            application, number = part.name, 0
        applications.setdefault(application, {})[number] = part
    if not applications:
        only = ", only a driver's text log" * has_text_log
        raise LogError(f"it holds no Spark event log{only}. {driver_logs.WHERE_EVENT_LOGS_ARE}")
    if len(applications) > 1:
        names = ", ".join(PurePosixPath(parts[min(parts)].name).name for parts in islice(applications.values(), 3))
        raise LogError(f"it holds {len(applications)} event logs, such as {names}; name one (unpack a zip first)")
    (parts,) = applications.values()
    # The History Server's compaction folds a part and all before it into one file.
    first = max((number for number, part in parts.items() if part.name.endswith(".compact")), default=0)
    numbers = [number for number in sorted(parts) if number >= first]
    for expected, number in enumerate(numbers, first):
        if number != expected:
            raise LogError(
                f"the part of this rolling log that comes before {PurePosixPath(parts[number].name).name} is missing; "
                "copy all of its parts"
            )
    return [parts[number] for number in numbers or sorted(parts)]


def _head(part: Part) -> bytes:
    head = b""
    with part.open() as stream, closing(decompress(stream)) as chunks, suppress(BrokenStream):
        for chunk in chunks:
            head += chunk[:_HEAD_BYTES]
            if len(head) >= _HEAD_BYTES:
                break
    return head.removeprefix(BOM_UTF8)
