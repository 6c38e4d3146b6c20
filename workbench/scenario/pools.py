"""Spark's fairscheduler.xml (POOL-5)."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

from sparksim.scenario import limits
from sparksim.scenario.model import Pool
from sparksim.scenario.values import Notify, ignore
from sparksim.support.errors import InputError, printable, quoted, suggest
from sparksim.support.files import note_input
from sparksim.support.locations import shown_location

_MINIMUM = {"weight": 1, "minShare": 0}
_MODE = "schedulingMode"


def read_pools(location: str | Path, folder: Path = Path(), *, notify: Notify = ignore) -> dict[str, Pool]:
    """As in Spark, a blank or bad value takes its default, and the first pool of a name is the one that counts.

    `notify` is told of all that is passed over in this way.
    """
    path = folder / local_pools_file(str(location))
    note_input(path)
    pools: dict[str, Pool] = {}
    for element in _parse(path).iter():
        if _tag(element) == "pool":
            name = element.get("name", "").strip()
            notes = [f"it has {'the name of an earlier one' if name else 'no name'}, so it is left out"]
            if name and name not in pools:
                pools[name], notes = _pool(element), list(_passed_over(element))
            for note in notes:
                notify(f"{path}: pool {quoted(name)}: {note}")
    if not pools:
        notify(f'{path}: this has no <pool name="..."> elements')
    # With any file, even one with no pools, the default pool is FIFO.
    return pools or {"default": Pool()}


def local_pools_file(location: str) -> str:
    """The path that a path or a `file:` URL names."""
    if location.startswith("file:"):
        return unquote(re.sub(r"^file:(//([^/]*@)?)?|[?#].*", "", location))
    if not location or re.match(r"[\w+:]{2,}:/", location):
        shown = quoted(shown_location(location))
        raise InputError(f"the pools file {shown} is not a local file; give the path of a copy")
    return location


def _parse(path: Path) -> ElementTree.Element:
    try:
        with path.open("rb") as file:
            text = file.read(limits.POOLS_FILE_BYTES + 1)
        if len(text) <= limits.POOLS_FILE_BYTES:
            return ElementTree.fromstring(text)
        cause = f"it is past the limit of {limits.POOLS_FILE_BYTES >> 20} MB"
    except OSError as error:
        cause = str(error.strerror)
    except (ValueError, LookupError, ElementTree.ParseError) as error:
        cause = f"it is not valid XML ({error})"
    raise InputError(printable(f"the pools file {path} cannot be read: {cause}"))


def _tag(element: ElementTree.Element) -> str:
    """Without its namespace, to which Spark pays no heed."""
    return element.tag.rpartition("}")[2]


def _value(tag: str, text: str) -> str | int | None:
    if tag == _MODE:
        return text.upper() if text.upper() in ("FIFO", "FAIR") else None
    return int(text) if re.fullmatch(r"\+?[0-9]{1,10}", text) and _MINIMUM[tag] <= int(text) < 2**31 else None


def _pool(element: ElementTree.Element) -> Pool:
    def read(tag: str) -> str | int | None:
        return _value(tag, element.findtext(f"{{*}}{tag}", "").strip())

    return Pool.model_validate({"weight": read("weight"), "min_share": read("minShare"), "mode": read(_MODE)})


def _passed_over(element: ElementTree.Element) -> Iterator[str]:
    known = (*_MINIMUM, _MODE)
    for attribute in filter(known.__contains__, element.keys()):
        yield f"the attribute {attribute} is ignored, as it is by Spark; write it as <{attribute}>"
    for child in element:
        tag, text = _tag(child), (child.text or "").strip()
        if tag not in known:
            yield f"<{tag}> is ignored, as it is by Spark; {suggest(tag, known)}"
        elif text and _value(tag, text) is None:
            wanted = "FIFO or FAIR" if tag == _MODE else f"a whole number of {_MINIMUM[tag]} or more"
            yield f"{tag} {quoted(text)} is not {wanted}, so the default is used"
