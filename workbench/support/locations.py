"""A location is a path, `-` for standard input, or a URL, which fsspec lets one chain to others with `::`."""

import os
import re

# A Path keeps only one of the two slashes.
_URL = re.compile(r"\w\w:/")
_QUERY = re.compile(r"[?#;]")
_USER = re.compile(r"(:/+)(?:(?!::\w+://).)*@", re.DOTALL)
_HOST_AND_PATH = re.compile(r"://([^/]*@)?(\[[^/]*\]|[^/:@]*)(:\d+)?/[^:]*$")
_LINK = re.compile(r"(?:(\w+)://|(file|local):)?(.*)", re.DOTALL)


def shown_location(location: str | os.PathLike[str]) -> str:
    """Fit for any output: valid Unicode, and without a URL's user, password, query or fragment."""
    text = os.fspath(location).encode(errors="backslashreplace").decode()
    if not (url := _URL.search(text)):
        return text
    start, rest = text[: url.start()], text[url.start() :]
    address = _QUERY.split(rest, maxsplit=1)[0]
    if "@" in rest[len(address) :] and not _HOST_AND_PATH.search(address):  # the cut may be inside a password
        return f"{start}{url[0]}/..."
    return start + _USER.sub(r"\1", address)


def local_paths(location: str | os.PathLike[str]) -> list[str]:
    """The paths on this machine that reading it may touch."""
    text = os.fspath(location)
    if "://" not in text:
        return [text]
    *outer, (scheme, path) = [(found[1], found[3]) for link in text.split("::") if (found := _LINK.match(link))]
    if scheme not in (None, "file", "local"):
        return []
    # A cache may hold the path in place of the link behind it, as in simplecache://log::file://.
    paths = [path] if path else [path for _, path in outer if path] or ["."]
    return [os.path.expanduser(path) for path in paths]  # noqa: PTH111 - pathlib's raises on an unknown user
