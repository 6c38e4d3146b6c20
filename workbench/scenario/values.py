"""The values of a scenario, read as people type them."""

import re
from collections.abc import Callable
from typing import Annotated, Any, ClassVar

import pydantic
from pydantic import BeforeValidator, Field, PlainSerializer, StringConstraints, WithJsonSchema, WrapSerializer

from sparksim.messages import SECOND
from sparksim.scenario import limits
from sparksim.scenario.shapes import FIRST_ERROR, as_list
from sparksim.support.errors import nearest, quoted, suggest
from sparksim.support.forking import shared

Path = tuple[str | int, ...]
Notify = Callable[[str], object]

# Possessive, so that a long run of digits is not tried again from each of them.
_NUMBER = r"(?:[0-9][0-9_]*+\.?+[0-9]*+|\.[0-9]++)(?:e[+-]?[0-9]++)?+"
_QUANTITY = re.compile(rf"\+?({_NUMBER})\s*+([a-zµμ]*+)")
_TIME_UNITS = {
    spelling: seconds
    for seconds, spellings in {
        1e-6: "us µs μs",
        1e-3: "ms msec millis millisecond milliseconds",
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hrs hour hours",
        86_400: "d day days",
    }.items()
    for spelling in spellings.split()
}
# As in Spark, every prefix is a power of 1024.
_SIZE_UNITS = {"b": 1} | {
    prefix + suffix: 1024 ** (power + 1) for power, prefix in enumerate("kmgtp") for suffix in ("", "b", "ib")
}


class Problem(ValueError):
    """What is wrong, and where, relative to the section that found it."""

    def __init__(self, message: str, *path: str | int) -> None:
        super().__init__(message)
        self.path = path


def ignore(_warning: str) -> None:
    """The Notify of a caller that wants no warnings."""


@shared
class Section(pydantic.BaseModel):
    """A mapping in a scenario. A key with nothing after it counts as left out."""

    model_config = pydantic.ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True
    )
    # Where this section's keys go, for a user who has put one elsewhere.
    place: ClassVar[str | None] = None

    @pydantic.model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return {} if data is None else data
        fields = cls.model_fields
        if not data.keys() <= fields.keys():
            cls.refuse(str(next(key for key in data if key not in fields)), data)
        return {key: value for key, value in data.items() if value is not None}

    @classmethod
    def refuse(cls, key: str, data: dict[str, Any]) -> None:
        """Raises the Problem of an unknown key."""
        homes = [other.place for other in Section.__subclasses__() if other.place and key in other.model_fields]
        if homes and not nearest(key, cls.model_fields, 0.8):
            raise Problem(f"unknown key here; it belongs {' or '.join(homes)}, so check its indentation", key)
        raise Problem(f"unknown key; {suggest(key, cls.model_fields)}", key)


def _quantity(value: Any, units: dict[str, Any], what: str, examples: str, limit: float, too_much: str) -> float:
    if isinstance(value, str):
        text = value.strip().lower()
        match = _QUANTITY.fullmatch(text)
        if not match or (match[2] and match[2] not in units):
            raise ValueError(f"{quoted(value)} {_what_is_odd(text) or f'is not {what}'}; write {examples}")
        value = float(match[1].replace("_", "")) * units.get(match[2], 1)
    elif isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError(f"expected {what}, such as {examples}")
    if not 0 <= value <= limit:
        raise ValueError(f"{what} cannot be negative" if value < 0 else f"this is past the limit of {too_much}")
    return float(value)


def _what_is_odd(text: str) -> str | None:
    if re.search(r"[0-9],[0-9]", text):
        return "is ambiguous, as the comma could mark decimals or thousands"
    if re.search(r"[0-9]:[0-9]", text):
        return "is ambiguous, as the colon could part hours from minutes or minutes from seconds"
    if re.search(r"[0-9] ?[a-z]{1,7} ?[0-9]{1,9} ?[a-z]", text):
        return "has more than one unit"
    return "is negative" if text.startswith("-") else None


def has_unit(text: str) -> bool:
    """Whether this is a time or a size with its unit written."""
    match = _QUANTITY.fullmatch(text.lower())
    return match is not None and (match[2] in _TIME_UNITS or match[2] in _SIZE_UNITS)


def parse_seconds(value: Any) -> float:
    examples = "250ms, 1.5s, 2min, 1h or a number of seconds"
    return round(_quantity(value, _TIME_UNITS, "a time", examples, limits.SECONDS, "100 years") * SECOND) / SECOND


def parse_bytes(value: Any) -> int:
    if type(value) is int and 0 <= value <= limits.BYTES:
        return value
    if isinstance(value, str) and len(value) < 19 and value.isdecimal():  # exactly, which a float is not
        return int(value)
    return round(_quantity(value, _SIZE_UNITS, "a size", "512, 64KB or 1.5GB", limits.BYTES, "1024PB"))


def _whole(value: Any) -> Any:
    """Leaves pydantic to read the number, but not to take 1.000 for 1."""
    if not isinstance(value, str) or value.isdigit():
        return value
    text = value.strip().lower()
    if re.fullmatch(r"[0-9]{1,3}([.,][0-9]{3})+", text):
        raise ValueError(f"{quoted(value)} is ambiguous, as that could mark decimals or thousands; write only digits")
    return float(text) if re.fullmatch(r"[0-9]{1,9}(\.[0-9]{1,9})?e\+?[0-9]{1,2}", text) else value


def microseconds(seconds: float) -> int:
    return round(seconds * SECOND)


def format_seconds(seconds: float) -> str:
    """The shortest text that reads back as exactly this time."""
    micros = microseconds(seconds)
    if micros and micros < SECOND:
        return f"{micros}us" if micros % 1000 else f"{micros // 1000}ms"
    return f"{micros // SECOND}.{micros % SECOND:06}".rstrip("0").rstrip(".") + "s"


def _setting(value: Any) -> str:
    if value is None or not isinstance(value, str | int | float):
        raise ValueError("a setting takes one plain value, after its whole key: `spark.task.cpus: 2`")
    return as_text(value)


def as_text(value: object) -> str:
    """A setting's value as Spark would be given it."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def _unlisted(value: Any, serialize: Callable[[Any], Any]) -> Any:
    items = serialize(value)
    return items[0] if len(items) == 1 else items


WHOLE = BeforeValidator(_whole)
_WITH_UNIT = {
    "type": ["string", "number"],
    "minimum": 0,
    "pattern": r"^\s*\+?[0-9_.]+([eE][+-]?[0-9]+)?\s*[a-zA-Zµμ]*\s*$",
}

# A time, held in seconds.
Seconds = Annotated[
    float,
    BeforeValidator(parse_seconds),
    PlainSerializer(format_seconds, when_used="json"),
    WithJsonSchema(_WITH_UNIT | {"examples": ["250ms", "1.5s", "2min"]}),
]
Bytes = Annotated[int, BeforeValidator(parse_bytes), WithJsonSchema(_WITH_UNIT | {"examples": ["64MB"]})]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Count = Annotated[int, Field(ge=0, le=2**62), WHOLE]
Positive = Annotated[int, Field(ge=1, le=2**31 - 1), WHOLE]
Names = Annotated[
    tuple[Name, ...],
    FIRST_ERROR,
    BeforeValidator(as_list, json_schema_input_type=Name | tuple[Name, ...]),
    WrapSerializer(_unlisted, when_used="json"),
]
Counts = Annotated[
    tuple[Count, ...], FIRST_ERROR, BeforeValidator(as_list, json_schema_input_type=Count | tuple[Count, ...])
]
# A constraint makes pydantic refuse half a character, which no output could hold.
Text = Annotated[str, Field(min_length=0)]
SettingValue = Annotated[Text, BeforeValidator(_setting), WithJsonSchema({"type": ["string", "number", "boolean"]})]
