"""The files at a path or a URL, as streams whose errors name the cause and quote nothing secret."""

import io
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from sparksim.eventlog import limits
from sparksim.eventlog.limits import LogError
from sparksim.support.inputs import Pipe, open_input
from sparksim.support.locations import shown_location

_SILENCE_SECONDS = 300


@dataclass(frozen=True)
class Part:
    """One file of a log."""

    name: str
    stored_bytes: int
    opener: Callable[[], Any]
    path: Path | None = None  # if it is a file on this machine

    @contextmanager
    def open(self) -> Iterator[io.BufferedReader]:
        with self.opener() as stream:
            yield stream if isinstance(stream, io.BufferedReader) else io.BufferedReader(stream)


def files_at(location: str) -> tuple[list[Part], bool]:
    """The files, and whether the location is a directory."""
    if "://" in location:
        return _remote_files(location)
    if (path := Path(location)).is_dir():
        return [_local_file(str(each)) for each in few(path.rglob("*")) if each.is_file()], True
    return [_local_file(location)], False


def few(files: Iterable[Any]) -> list[Any]:
    found = list(islice(files, limits.MAX_FILES + 1))
    if len(found) > limits.MAX_FILES:
        raise LogError(f"it holds more than the limit of {limits.MAX_FILES:,} files; name one application's log")
    return found


def _local_file(location: str) -> Part:
    path = Path(location)
    size = 0 if location == "-" else path.stat().st_size
    return Part(shown_location(path.as_posix()), size, partial(open_input, location), path)


def is_http(location: str) -> bool:
    return location.startswith(("http://", "https://"))


def file_system(url: str) -> tuple[Any, str]:
    """fsspec's file system for a URL, and the path within it. Use both under `explained`."""
    try:
        import fsspec  # type: ignore[import-untyped]

        options = _http_options() if is_http(url) else {}
    except ImportError:
        raise LogError("reading a URL needs fsspec: pip install 'sparksim[remote]'") from None
    system, path = fsspec.url_to_fs(url, **options)
    return system, path


def _remote_files(url: str) -> tuple[list[Part], bool]:
    with explained():
        system, path = file_system(url)
        info = system.info(path)
        is_directory = info["type"] == "directory"
        found = system.find(path, detail=True) if is_directory else {path: info}

    def download(name: str) -> _Download:
        with explained():
            return _Download(system.open(name, "rb"))

    def part(name: str) -> Part:
        on_disk = Path(name) if url.startswith(("file://", "local://")) else None
        return Part(shown_location(name), found[name].get("size") or 0, partial(download, name), on_disk)

    return [part(name) for name in few(found)], is_directory


def _http_options() -> dict[str, Any]:
    """One request for the whole file, however long it takes, as many servers cannot send a range."""
    from aiohttp import ClientTimeout

    return {"block_size": 0, "timeout": ClientTimeout(sock_connect=_SILENCE_SECONDS, sock_read=_SILENCE_SECONDS)}


class _Download(Pipe):
    def readinto(self, buffer: Any) -> int:
        with explained():
            return super().readinto(buffer)


@contextmanager
def explained() -> Iterator[None]:
    """Each file system has errors of its own, whose text may quote the URL. So none is shown, or kept as a cause."""
    try:
        yield
    except (LogError, MemoryError):
        raise
    except Exception as error:
        raise LogError(why_unreadable(error)) from None


def why_unreadable(error: BaseException) -> str:
    from http.client import responses
    from ssl import SSLError

    if isinstance(error, FileNotFoundError) and error.__cause__:  # fsspec's word for every failure over HTTP
        error = error.__cause__
    status = getattr(error, "status", None)
    match error:
        case ImportError():  # it names the package that is needed
            return str(error)
        case ValueError() if str(error).startswith("Protocol not known"):
            return "fsspec does not know this kind of URL"
        case FileNotFoundError():
            return "there is no such file or directory"
        case _ if status in responses:
            return f"the server answers {status} {responses[status]}"
        case TimeoutError():
            return "the server does not answer in time"
        case OSError(errno=int(number)) if number > 0 and not isinstance(error, SSLError):
            return f"cannot be read: {os.strerror(number)}"
        case _ if type(error).__name__ in ("ClientPayloadError", "ServerDisconnectedError"):
            return "the server broke off the download; try again"
    return f"cannot be read: {type(error).__name__}"
