"""Reads a Spark event log of any version into a Recording, one line at a time."""

from collections.abc import Callable
from pathlib import Path, PurePosixPath

import orjson

from sparksim.eventlog import limits
from sparksim.eventlog.codecs import BrokenStream
from sparksim.eventlog.containers import open_log, read_lines
from sparksim.eventlog.events import EventReader, Json
from sparksim.eventlog.limits import LogError
from sparksim.eventlog.recording import Recording
from sparksim.eventlog.sources import Part
from sparksim.support.locations import shown_location

_EVENT_PREFIX = b'{"Event":"'


def read_log(location: str | Path) -> Recording:
    """Raises LogError, which names the log and the cause, if nothing in it can be used."""
    shown = shown_location(location)
    recording = Recording(name=PurePosixPath(shown).name)
    try:
        with open_log(str(location)) as parts:
            _read_parts(parts, recording)
    except LogError as error:
        raise LogError(f"{shown}: {error}") from error
    return recording


def _read_parts(parts: list[Part], recording: Recording) -> None:
    events = EventReader(recording)
    handlers = events.handlers()
    damaged: list[str] = []
    seen_event = False
    for part in parts:
        where = f" of {PurePosixPath(part.name).name}" if len(parts) > 1 else ""
        number = 0
        try:
            for number, line in read_lines(part):
                if _apply(line, handlers):
                    seen_event = True
                elif not seen_event:
                    raise LogError(
                        f"this is not a Spark event log: line {number} is not a whole JSON object, in UTF-8, "
                        'with an "Event" key'
                    )
                else:
                    damaged.append(f"line {number}{where}")
                    if len(damaged) > limits.MAX_DAMAGED_LINES:
                        raise LogError(
                            f"more than {limits.MAX_DAMAGED_LINES:,} lines are damaged, the first being {damaged[0]}"
                        )
        except BrokenStream:
            recording.notes.append(
                f"The compressed data is cut short or damaged after line {number}{where}; the rest is left out."
            )
            break
    if not seen_event:
        raise LogError("this is not a Spark event log: it is empty, or cut before its first event")
    if len(damaged) == 1:
        recording.notes.append(f"The log is torn or damaged at {damaged[0]}, which is left out.")
    elif damaged:
        recording.notes.append(
            f"{len(damaged)} lines are left out, as they are torn or a field is missing or of the wrong type; "
            f"the first is {damaged[0]}."
        )
    if parts[0].name.endswith(".compact"):
        recording.notes.append("The History Server compacted this log, which drops the jobs that had ended by then.")
    events.finish()


def _apply(line: bytes, handlers: dict[str, Callable[[Json], object]]) -> bool:
    """Whether the line was a sound event."""
    if line.startswith(_EVENT_PREFIX):
        # SQL plans and vendors' events are most of some logs, and need not be parsed to be passed over.
        name = line[len(_EVENT_PREFIX) : line.find(b'"', len(_EVENT_PREFIX), 300)]
        if name.decode(errors="replace") not in handlers and line.endswith((b"}", b"}\r")):
            return True
    try:
        event = orjson.loads(line.decode(errors="replace"))  # before 3.0, Spark wrote in the platform's charset
        if handler := handlers.get(event["Event"]):
            handler(event)
    except LogError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError):
        return False
    return True
