"""Reading and writing scenarios. Every error names the file, the line and the mend."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from sparksim.errors import InputError, quoted, suggest
from sparksim.policies import settings
from sparksim.scenario import limits, values
from sparksim.scenario.document import Document, dump
from sparksim.scenario.faults import KINDS
from sparksim.scenario.gallery import gallery
from sparksim.scenario.model import FORMAT, Scenario
from sparksim.scenario.pools import read_pools

_ERRORS_SHOWN = 5
_EXPECTED = {
    "int_parsing": "a whole number",
    "int_parsing_size": "a whole number",
    "int_from_float": "a whole number",
    "int_type": "a whole number",
    "float_parsing": "a number, with a point for decimals",
    "float_type": "a number",
    "finite_number": "a finite number",
    "bool_parsing": "true or false",
    "bool_type": "true or false",
    "string_type": "a name",
    "string_too_short": "a name",
    "string_pattern_mismatch": "stage.attempt:tasks, such as 1.0:3",
    "tuple_type": "a list, each entry after a `- `",
    "dict_type": "a mapping of `key: value`",
    "model_type": "a mapping of `key: value`",
}


def find_scenario(source: str | os.PathLike[str]) -> Path:
    """A file if there is one by this name, or else a bundled scenario."""
    path, bundled = Path(source), gallery()
    if str(source) in bundled and not os.path.isfile(path):  # noqa: PTH113
        return bundled[str(source)]
    if not os.path.exists(path):  # noqa: PTH110 - Path.exists raises on a name that is too long
        mend = "check the path" if path.suffix or len(path.parts) > 1 else suggest(str(source), bundled)
        raise InputError(f"{source}: there is no such file or bundled scenario; {mend}")
    return path


def load_scenario(source: str | os.PathLike[str]) -> Scenario:
    path = find_scenario(source)
    try:
        with path.open("rb") as file:
            text = file.read(limits.FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{source}: this cannot be read: {error.strerror}") from None
    if len(text) > limits.FILE_BYTES:
        raise InputError(f"{source}: this is past the limit of {limits.FILE_BYTES >> 20} MB for a scenario")
    return parse_scenario(text, str(source), path.parent)


def parse_scenario(text: bytes | str, source: str = "<scenario>", folder: Path = Path()) -> Scenario:
    """A pools file is looked for in `folder`, and read in, so that the scenario stands alone."""
    document = Document(text, source)
    if not isinstance(document.data, dict) or "Event" in document.data:
        mend = "it needs the sections cluster, rdds and jobs (`sparksim show rides` prints an example)"
        raise InputError(f"{source}:1: this is not a scenario; {mend}")

    def place(path: values.Path) -> str:
        return f"{source}:{document.line_of(path) or 1}"

    # Top-level keys that start with x- or a dot are somewhere to keep anchors.
    data = {key: value for key, value in document.data.items() if not key.startswith(("x-", "."))}
    if "cluster" in data and data["cluster"] is None:
        data["cluster"] = {}
    scenario = build_scenario(data, place)
    for section in ("rdds", "jobs"):
        if not getattr(scenario, section):
            raise InputError(f"{place((section,))}: {section}: a scenario needs at least one entry here")
    try:
        return with_pools_read(scenario, folder)
    except InputError as error:
        raise InputError(f"{place(('conf', settings.ALLOCATION_FILE.key))}: {error}") from None


def with_pools_read(scenario: Scenario, folder: Path = Path()) -> Scenario:
    conf = dict(scenario.conf)
    location = conf.pop(settings.ALLOCATION_FILE.key, None)
    return scenario if location is None else scenario.replace(conf=conf, pools=read_pools(location.strip(), folder))


def build_scenario(data: Mapping[str, Any], place: Callable[[values.Path], str] = lambda _: "scenario") -> Scenario:
    """From plain values in the shape of the YAML. Raises InputError."""
    try:
        return Scenario.model_validate(dict(data))
    except ValidationError as error:
        lines = []
        for detail in error.errors(include_url=False)[:_ERRORS_SHOWN]:
            path, problem = _explain(detail)
            name = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")
            lines.append(f"{place(path)}: {name}: {problem}")
        if error.error_count() > _ERRORS_SHOWN:
            lines.append(f"... and {error.error_count() - _ERRORS_SHOWN} more")
        raise InputError("\n".join(lines)) from None


def _explain(detail: ErrorDetails) -> tuple[values.Path, str]:
    tags = {"<one>", "<list>", "<map>", "<all>", "[key]", *(f"<{kind}>" for kind in KINDS)}
    path = tuple(step for step in detail["loc"] if step not in tags)
    kind, context, given = detail["type"], detail.get("ctx", {}), detail["input"]
    if isinstance(cause := context.get("error"), ValueError):
        return (*path, *getattr(cause, "path", ())), str(cause)
    if kind == "missing":
        return path, "this key is required; add it, with a value"
    if kind == "less_than_equal":
        return path, f"{quoted(given)} is past the limit of {context['le']:,}"
    shown = {dict: "a mapping", list: "a list", type(None): "nothing"}.get(type(given)) or quoted(given)
    if kind in _EXPECTED:
        return path, f"expected {_EXPECTED[kind]}, not {shown}"
    return path, f"{detail['msg'].replace('Input should be', 'expected')}, not {shown}"


def dump_scenario(scenario: Scenario) -> str:
    """YAML that loads as an equal scenario."""
    sections = scenario.model_dump(mode="json", exclude_defaults=True)
    if "faults" in sections:  # each reads best with its kind first
        sections["faults"] = [
            dict(sorted(f.items(), key=lambda item: item[0] not in KINDS)) for f in sections["faults"]
        ]
    return dump({"format": FORMAT} | sections)
