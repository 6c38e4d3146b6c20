"""YAML to plain values with line numbers.

Every scalar stays text until the scenario's own types read it, so `no`, `007` and `1:30` are not turned into a
boolean, an octal number and 90 on the way.
"""

import json
import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from sparksim.scenario import limits, syntax
from sparksim.scenario.values import Path, has_unit
from sparksim.support.errors import InputError, quoted, shortened

_NULLS = {"", "~", "null", "Null", "NULL"}
_PLAIN_TAGS = re.compile(r"!|tag:yaml\.org,2002:(str|int|float|bool|map|seq)")
_NO_KEY, _MERGE, _IN_LIST = object(), object(), object()
_NOT_A_KEY = "a key must be plain text; if this is a template, fill in its {{ }} first"
_TOO_MANY = "the file is past the limit of {:,} values"

# JSON writes an emoji as two escapes, which the YAML parser refuses. An escaped backslash is matched to be left alone.
_ESCAPED_PAIR = rb"(?i)(\\\\)|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}"


@dataclass(slots=True)
class _Open:
    """A mapping or sequence that is being read."""

    value: Any
    start: Any
    # The line of the key or list entry that holds it.
    line: int
    values_before: int
    # The key whose value comes next.
    key: Any
    # Only for entries on other lines than `line`, so that a long list on one line needs none.
    lines: dict[Any, int] = field(default_factory=dict)
    merged: list[Any] | None = None


class Document:
    def __init__(self, text: bytes | str, source: str) -> None:
        self.source = source
        self.text = text.encode(errors="surrogatepass") if isinstance(text, str) else text
        if self.text.lstrip().startswith(b"{"):
            self.text = re.sub(
                _ESCAPED_PAIR, lambda found: found[1] or json.loads(b'"%b"' % found[0]).encode(), self.text
            )
        self._lines: dict[int, dict[Any, int]] = {}
        self._blank: set[tuple[int, str]] = set()
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._values = self._aliased = 0
        self._check_size()
        try:
            found = self._read()
        except yaml.MarkedYAMLError as error:
            raise self._error(*syntax.explain_syntax(error, self.text)) from None
        except yaml.reader.ReaderError as error:
            raise self._error(*syntax.explain_bytes(error, self.text)) from None
        documents = [(found.lines.get(i, 1), value) for i, value in enumerate(found.value) if value is not None]
        if len(documents) > 1:
            raise self._error(documents[1][0], "a second YAML document starts here; keep one scenario to a file")
        self._first_line = documents[0][0] if documents else 1
        self.data: Any = documents[0][1] if documents else None

    def line_of(self, path: Path) -> int:
        """The line of the deepest part of the path that the file has."""
        value, line = self.data, self._first_line
        for step in path:
            if step in (value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()):
                value, line = value[step], self._lines.get(id(value), {}).get(step, line)
        return line

    def is_blank(self, mapping: object, key: str) -> bool:
        """Whether the key is there with nothing after it, not even `null`."""
        return (id(mapping), key) in self._blank

    def _error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.source}:{line}: {problem}")

    def _check_size(self) -> None:
        if len(self.text) > limits.FILE_BYTES:
            raise InputError(f"{self.source}: this is past the limit of {limits.FILE_BYTES >> 20} MB for a scenario")
        # Counting separators refuses at once what would take seconds to parse.
        if self.text.count(b",") + self.text.count(b"- ") > limits.VALUES:
            raise InputError(f"{self.source}: {_TOO_MANY.format(limits.VALUES)}")

    def _read(self) -> _Open:
        """The documents, as a list. The loop runs once per value, millions of times for an imported log."""
        stack = [top := _Open([], None, 1, 0, _IN_LIST)]
        previous: Any = None
        event: Any
        for event in iter(yaml.CBaseLoader(self.text).get_event, None):
            kind, line, size = type(event), event.start_mark.line + 1, 1
            if kind is yaml.ScalarEvent:
                value = event.value
                size += len(value) // limits.CHARACTERS_PER_VALUE
                if event.tag is not None:
                    self._check_tag(event, line)
                elif not event.style:
                    if top.key is _NO_KEY:
                        value = _MERGE if value == "<<" else value
                    elif value in _NULLS:
                        if not value and top.key is not _IN_LIST:
                            self._take_blank(top, previous, event)
                        value = None
                    elif top.key is _IN_LIST and type(previous) is kind and previous.value.isdigit():
                        self._check_comma(previous, event)
                if event.anchor:
                    self._anchors[event.anchor] = value, size
            elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
                self._check_tag(event, line)
                if len(stack) > limits.NESTING:
                    raise self._error(line, syntax.TOO_DEEP)
                if top.key is _NO_KEY:
                    raise self._error(line, _NOT_A_KEY)
                held_at = line if top.key is _IN_LIST else top.lines.get(top.key, top.line)
                value, key = ({}, _NO_KEY) if kind is yaml.MappingStartEvent else ([], _IN_LIST)
                stack.append(top := _Open(value, event, held_at, self._values, key))
                previous = event
                continue
            elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                value, line = self._close(stack.pop()), top.start.start_mark.line + 1
                top = stack[-1]
            elif kind is yaml.AliasEvent:
                if event.anchor not in self._anchors:
                    name = shortened(event.anchor)
                    raise self._error(line, f"*{name} names no finished anchor; put &{name} above it")
                value, size = self._anchors[event.anchor]
                self._aliased += size
                if self._aliased > limits.ALIASED_VALUES:
                    raise self._error(line, f"{_TOO_MANY.format(limits.ALIASED_VALUES)} that aliases stand for")
            else:
                continue

            previous = event
            self._values += size
            if self._values > limits.VALUES:
                raise self._error(line, _TOO_MANY.format(limits.VALUES))
            if top.key is _IN_LIST:
                if line != top.line:
                    top.lines[len(top.value)] = line
                top.value.append(value)
            elif top.key is _NO_KEY:
                self._take_key(top, value, line)
            elif top.key is _MERGE:
                top.merged = (top.merged or []) + (value if isinstance(value, list) else [value])
                top.key = _NO_KEY
            else:
                top.value[top.key] = value
                top.key = _NO_KEY
        return top

    def _check_tag(self, event: Any, line: int) -> None:
        if event.tag is not None and not _PLAIN_TAGS.fullmatch(event.tag):
            tag = event.tag.replace("tag:yaml.org,2002:", "!!")
            raise self._error(line, f"a scenario is plain data and takes no tags; remove {quoted(tag)}")

    def _take_key(self, top: _Open, key: Any, line: int) -> None:
        if isinstance(key, str):
            if key[:1] in ("\xa0", "\u3000"):
                raise self._error(line, f"this is indented with U+{ord(key[0]):04X}; retype that as plain spaces")
            key = key.strip()  # as every name is, so that two cannot become one unseen
            if key in top.value:
                first = top.lines.get(key, top.line)
                raise self._error(line, f"duplicate key {quoted(key)}, first on line {first}; remove one")
        elif key is not _MERGE:
            raise self._error(line, _NOT_A_KEY)
        if len(top.value) == limits.ENTRIES:
            raise self._error(line, f"this is past the limit of {limits.ENTRIES:,} entries")
        top.key = key
        if line != top.line:
            top.lines[key] = line

    def _take_blank(self, top: _Open, key: Any, blank: Any) -> None:
        """Inside { }, YAML reads `time: 1,5s` as a time of 1 and a key `5s` with no colon or value."""
        if top.key is _MERGE:
            return
        if top.start.flow_style and (_gap(key, blank) <= 1 or top.key[:1].isdigit()):
            before = next(reversed(top.value.values()), None)
            if isinstance(before, str) and before[-1:].isdigit() and top.key[:1].isdigit():
                raise self._ambiguous(before, top.key, key, "")
            if _gap(key, blank) <= 1:
                mend = "put a space after the colon" if ":" in top.key else "write `key: value`, and a list as [a, b]"
                line = key.start_mark.line + 1
                mend = syntax.lookalike(self.text, line, line) or mend
                raise self._error(line, f"{quoted(top.key)} has no value; {mend}")
        self._blank.add((id(top.value), top.key))

    def _check_comma(self, before: Any, after: Any) -> None:
        """Inside [ ], YAML reads `1,5s` as two times."""
        if not after.value.isdigit() and _gap(before, after) == 1 and has_unit(after.value):
            raise self._ambiguous(before.value, after.value, after, ", or put a space after it to part two values")

    def _ambiguous(self, before: str, after: str, event: Any, alternative: str) -> InputError:
        problem = f"{quoted(f'{before},{after}')} is ambiguous, as the comma could mark decimals or thousands"
        return self._error(event.start_mark.line + 1, f"{problem}; write a point or leave it out{alternative}")

    def _close(self, closed: _Open) -> Any:
        value = closed.value
        for other in closed.merged or ():
            line = closed.lines.get(_MERGE, closed.line)
            if not isinstance(other, dict):
                raise self._error(line, "<< takes a mapping, or a list of them")
            for key in other:
                if key not in value:
                    value[key], closed.lines[key] = other[key], self._lines.get(id(other), {}).get(key, line)
        if closed.lines:
            self._lines[id(value)] = closed.lines
        else:  # a mapping that was merged and dropped may have had this id
            self._lines.pop(id(value), None)
        if closed.start.anchor:
            self._anchors[closed.start.anchor] = value, self._values - closed.values_before + 1
        return value


def _gap(before: Any, after: Any) -> float:
    """How many characters lie between two events on one line."""
    same_line = before.end_mark.line == after.start_mark.line
    return after.start_mark.column - before.end_mark.column if same_line else float("inf")
