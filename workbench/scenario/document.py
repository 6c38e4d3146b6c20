"""YAML to plain values with line numbers, and back.

Every scalar stays text until the scenario's own types read it, so `no`, `007` and `1:30` are not turned into a
boolean, an octal number and 90 on the way.
"""

from dataclasses import dataclass, field
from typing import Any

import yaml

from sparksim.errors import InputError, quoted
from sparksim.scenario import limits
from sparksim.scenario.values import Path

_NULLS = {"", "~", "null", "Null", "NULL"}
_NO_KEY = object()
_MERGE = object()


@dataclass
class _Open:
    """A mapping or sequence that is being read."""

    value: dict[Any, Any] | list[Any]
    anchor: str | None
    line: int
    values_before: int
    lines: dict[Any, int] = field(default_factory=dict)
    key: Any = _NO_KEY
    merged: list[Any] = field(default_factory=list)


class Document:
    def __init__(self, text: bytes | str, source: str) -> None:
        self.source = source
        self.data: Any = None
        self._lines: dict[int, dict[Any, int]] = {}
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._stack: list[_Open] = []
        self._values = 0
        try:
            for event in yaml.parse(text, yaml.CBaseLoader):
                self._take(event)
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error, text) from None
        except yaml.reader.ReaderError as error:
            raise InputError(
                f"{source}: this is not UTF-8 text ({error.reason} at byte {error.position}); save it as UTF-8"
            ) from None

    def line_of(self, path: Path) -> int | None:
        """The line of the deepest part of the path that the file has."""
        value, line = self.data, None
        for step in path:
            lines = self._lines.get(id(value), {})
            if step in lines:
                value, line = value[step], lines[step]
            elif isinstance(value, list) and isinstance(step, int) and step < len(value):
                value = value[step]
        return line

    def _error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.source}:{line}: {problem}")

    def _syntax_error(self, error: yaml.MarkedYAMLError, text: bytes | str) -> InputError:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        begun = f", {error.context} from line {error.context_mark.line + 1}" if error.context_mark else ""
        shown = b"".join((text.encode() if isinstance(text, str) else text).splitlines()[line - 1 : line])
        mend = "check the indentation, brackets and quotes"
        if b"\t" in shown:
            mend = "indent with spaces, not tabs"
        elif b"local[" in shown:
            mend = 'inside { }, put quotes round "local[N]"'
        return self._error(line, f"this is not valid YAML: {error.problem}{begun}; {mend}")

    def _take(self, event: Any) -> None:
        kind, line = type(event), event.start_mark.line + 1
        if getattr(event, "tag", None) not in (None, "!") and not event.tag.endswith((":str", ":int", ":float")):
            raise self._error(line, f"a scenario is plain data and takes no tags; remove {quoted(event.tag)}")
        if kind is yaml.ScalarEvent:
            is_key = bool(self._stack) and self._stack[-1].key is _NO_KEY and isinstance(self._stack[-1].value, dict)
            value = event.value
            if not event.style and event.tag is None:
                value = (_MERGE if value == "<<" else value) if is_key else (None if value in _NULLS else value)
            if event.anchor:
                self._anchors[event.anchor] = value, 1
            self._add(value, line, 1)
        elif kind is yaml.AliasEvent:
            if event.anchor not in self._anchors:
                raise self._error(line, f"*{event.anchor} names no finished anchor; put &{event.anchor} above it")
            self._add(self._anchors[event.anchor][0], line, self._anchors[event.anchor][1])
        elif kind in (yaml.MappingStartEvent, yaml.SequenceStartEvent):
            if len(self._stack) == limits.NESTING:
                raise self._error(line, f"this is nested past the limit of {limits.NESTING} levels")
            self._stack.append(_Open({} if kind is yaml.MappingStartEvent else [], event.anchor, line, self._values))
        elif kind in (yaml.MappingEndEvent, yaml.SequenceEndEvent):
            self._close(self._stack.pop())

    def _close(self, closed: _Open) -> None:
        value = closed.value
        if isinstance(value, dict):
            for other in closed.merged:
                if not isinstance(other, dict):
                    raise self._error(closed.lines[_MERGE], "<< takes a mapping, or a list of them")
                for key in other:
                    if key not in value:
                        value[key], closed.lines[key] = other[key], self._lines[id(other)][key]
        if closed.lines:
            self._lines[id(value)] = closed.lines
        else:
            self._lines.pop(id(value), None)
        if closed.anchor:
            self._anchors[closed.anchor] = value, self._values - closed.values_before + 1
        self._add(value, closed.line, 1)

    def _add(self, value: Any, line: int, size: int) -> None:
        self._values += size
        if self._values > limits.VALUES:
            raise self._error(line, f"the file is past the limit of {limits.VALUES:,} values, with aliases expanded")
        if not self._stack:
            if self.data is not None and value is not None:
                raise self._error(line, "a second YAML document starts here; keep one scenario to a file")
            self.data = self.data if value is None else value
            return
        top = self._stack[-1]
        if isinstance(top.value, list):
            if line != top.line:  # a long list on one line needs no entry for each value
                top.lines[len(top.value)] = line
            top.value.append(value)
        elif top.key is _NO_KEY:
            if not isinstance(value, str) and value is not _MERGE:
                raise self._error(line, "a key must be plain text")
            if value in top.lines and value is not _MERGE:
                raise self._error(line, f"duplicate key {value!r}, first on line {top.lines[value]}; remove one")
            top.key, top.lines[value] = value, line
        else:
            if top.key is _MERGE:
                top.merged += value if isinstance(value, list) else [value]
            else:
                top.value[top.key] = value
            top.key = _NO_KEY


class _Flow(dict[str, Any]):
    """A mapping to write on one line."""


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(_Flow, lambda dumper, data: dumper.represent_mapping("tag:yaml.org,2002:map", data, True))


def dump(sections: dict[str, Any]) -> str:
    """YAML with one RDD, job, fault or executor to a line."""

    def entries(section: Any) -> Any:
        if isinstance(section, list):
            return [_Flow(entry) if isinstance(entry, dict) else entry for entry in section]
        if isinstance(section, dict):
            return {k: _Flow(v) if isinstance(v, dict) else entries(v) for k, v in section.items()}
        return section

    data = {key: entries(section) for key, section in sections.items()}
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)
