"""The logs of many applications: those in a folder, or those that a History Server knows."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, urlsplit

import orjson

from sparksim.eventlog.containers import looks_like_log
from sparksim.eventlog.limits import MAX_LINE_BYTES, MIB, LogError
from sparksim.eventlog.sources import explained, file_system, files_at, is_http, why_unreadable
from sparksim.support.files import note_input
from sparksim.support.locations import local_paths, shown_location

# Spark's rolling logs, and Databricks'.
_PART = re.compile(r"(?:events_\d+|appstatus)_([^.]+).*|eventlog(?:-\d{4}-.*|\.gz)?")
# A file with another ending is a log only if its first bytes say so. One with these, or none, is a log or a broken one.
_OTHER_ENDING = re.compile(r"\.(?!(zstd?|lz4|lzf|snappy|gz|zip|json|inprogress|compact)$)[a-z][a-z0-9]*$", re.I)
_API = "/api/v1/applications"


class FoundLog(NamedTuple):
    # Fit for any output, which the location is not: it may hold a password.
    name: str
    location: str


@dataclass
class Listing:
    logs: list[FoundLog] = field(default_factory=list)
    # The names of the files that are plainly no logs.
    strays: list[str] = field(default_factory=list)


def find_logs(location: str) -> Listing:
    """Raises LogError, which names the place and the cause, if it cannot be listed or has no log."""
    try:
        listing = Listing([*_on_server(location)]) if is_http(location) else _in_folder(location)
    except LogError as error:
        raise LogError(f"{shown_location(location)}: {error}") from None
    if not listing.logs:
        raise LogError(f"{shown_location(location)}: it holds no Spark event log")
    return listing


def _on_server(url: str) -> Iterator[FoundLog]:
    """Each attempt of an application has a log of its own. The URL's user and query go with every request."""
    with explained():
        parts = urlsplit(url)
        base = re.sub(r"(/api/v1(/applications)?)?/*$", "", parts.path, count=1) + _API
        with files_at(parts._replace(path=base, fragment="").geturl())[0][0].open() as stream:
            answer = stream.read(MAX_LINE_BYTES + 1)
    if len(answer) > MAX_LINE_BYTES:
        raise LogError(f"its list is longer than {MAX_LINE_BYTES // MIB} MiB; add ?minDate= or ?limit= to the URL")
    try:
        ids = [(each["id"], it.get("attemptId")) for each in orjson.loads(answer) for it in each["attempts"]]
        paths = ["/".join(quote(step, safe="") for step in steps if step) for steps in ids]
    except (ValueError, LookupError, TypeError, AttributeError):
        raise LogError(f"this is not a Spark History Server: {_API} gives no list of applications") from None
    for path in paths:
        yield FoundLog(path, parts._replace(path=f"{base}/{path}/logs", fragment="").geturl())


class _Entry(NamedTuple):
    name: str
    location: str
    is_folder: bool


def _in_folder(location: str) -> Listing:
    if "://" not in location or location.startswith(("file://", "local://")):
        location = os.path.abspath(local_paths(location)[0])  # noqa: PTH100 - a Dask worker starts somewhere else
    listing, seen = Listing(), set[str]()
    own_name = shown_location(location).rstrip("/").rpartition("/")[2]
    folders = [("", location)]
    while folders:
        prefix, folder = folders.pop()
        whole = FoundLog(prefix.removesuffix("/") or own_name, folder)
        try:
            entries = _entries(folder, seen)
        except LogError:
            if not prefix:
                raise
            listing.logs.append(whole)  # reading it will say why it cannot be read
            continue
        strays = {each for each in entries if _is_stray(each)}
        kept = [each for each in entries if each not in strays]
        # The workers read these, and a pools file beside a log, where no output can learn of it.
        note_input(*(it.location for it in entries if not (it.is_folder or it in strays) or it.name.endswith(".xml")))
        if whole.name.rpartition("/")[2].startswith("eventlog_v2_") or _are_parts(kept):
            note_input(folder)
            listing.logs.append(whole)
            continue
        for each in entries:
            name = prefix + shown_location(each.name)
            if each.is_folder:
                folders.append((f"{name}/", each.location))
            elif each in strays:
                listing.strays.append(name)
            else:
                listing.logs.append(FoundLog(name, each.location))
    return Listing(sorted(listing.logs), sorted(listing.strays))


def _are_parts(entries: list[_Entry]) -> bool:
    """Whether they make up the log of one application."""
    parts = [None if each.is_folder else _PART.fullmatch(each.name) for each in entries]
    return all(parts) and len({part[1] for part in parts if part}) == 1


def _entries(folder: str, seen: set[str]) -> list[_Entry]:
    """Without hidden files, and without what a link has already led to. A file is its own one entry."""
    if "://" in folder:
        found = _remote_entries(folder)
    else:
        try:
            paths = [Path(folder)] if Path(folder).is_file() else sorted(Path(folder).iterdir())
            # To open a pipe would be to wait for ever. A link that leads nowhere stays, to be reported.
            paths = [path for path in paths if path.is_file() or path.is_dir() or not path.exists()]
            found = [_Entry(path.name, str(path), path.is_dir()) for path in paths]
        except OSError as error:
            raise LogError(why_unreadable(error)) from None
        seen.add(os.path.realpath(folder) + "/")
    entries = []
    for each in found:
        identity = each.location if "://" in folder else os.path.realpath(each.location) + "/" * each.is_folder
        if not each.name.startswith(".") and identity not in seen:
            seen.add(identity)
            entries.append(each)
    return entries


def _remote_entries(url: str) -> list[_Entry]:
    with explained():
        system, path = file_system(url)
        found = system.ls(path, detail=True)
    # The name goes on the first link of a chain, before any query.
    start, rest = re.split(r"(?=::\w+://|\?|$)", url, maxsplit=1)
    start += "/" * (not start.endswith("/"))
    names = {each["name"].strip("/"): each["type"] == "directory" for each in found}
    if names.pop(path.strip("/"), True) is False and not names:
        return [_Entry(path.rpartition("/")[2], url, False)]
    last = ((name.rpartition("/")[2], is_folder) for name, is_folder in sorted(names.items()))
    return [_Entry(name, start + name + rest, is_folder) for name, is_folder in last]


def _is_stray(entry: _Entry) -> bool:
    if entry.is_folder or not _OTHER_ENDING.search(entry.name):
        return False
    return "://" in entry.location or not looks_like_log(entry.location)
