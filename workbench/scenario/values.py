"""The values of a scenario, read as people type them."""

import re
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    PlainSerializer,
    StringConstraints,
    Tag,
    WithJsonSchema,
    WrapSerializer,
    model_validator,
)

from sparksim.errors import quoted, suggest
from sparksim.messages import SECOND
from sparksim.scenario import limits

Path = tuple[str | int, ...]

_QUANTITY = re.compile(r"\+?((?:[0-9][0-9_]*\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?)\s*([a-zµμ]*)")
_TIME_UNITS = {
    spelling: seconds
    for seconds, spellings in {
        1e-6: "us µs μs",
        1e-3: "ms millisecond milliseconds",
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


class Section(BaseModel):
    """A mapping in a scenario. A key with nothing after it counts as left out."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return {} if data is None else data
        for key in data:
            if key not in cls.model_fields:
                raise Problem(f"unknown key; {suggest(str(key), cls.model_fields)}", key)
        return {key: value for key, value in data.items() if value is not None}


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
    return "is negative" if text.startswith("-") else None


def parse_seconds(value: Any) -> float:
    examples = "250ms, 1.5s, 2min, 1h or a number of seconds"
    return microseconds(_quantity(value, _TIME_UNITS, "a time", examples, limits.SECONDS, "100 years")) / SECOND


def parse_bytes(value: Any) -> int:
    return round(_quantity(value, _SIZE_UNITS, "a size", "512, 64KB or 1.5GB", limits.BYTES, "1024PB"))


def microseconds(seconds: float) -> int:
    return round(seconds * SECOND)


def format_seconds(seconds: float) -> str:
    """The shortest text that reads back as exactly this time."""
    micros = microseconds(seconds)
    if micros and micros < SECOND:
        return f"{micros}us" if micros % 1000 else f"{micros // 1000}ms"
    return f"{micros // SECOND}.{micros % SECOND:06}".rstrip("0").rstrip(".") + "s"


def choice(*words: str) -> BeforeValidator:
    """Takes any of these words in any case."""
    by_lower = {word.lower(): word for word in words}

    def parse(value: Any) -> str:
        word = by_lower.get(str(value).strip().lower())
        if word is None:
            raise ValueError(f"{quoted(value)} is not known; {suggest(str(value), words)}")
        return word

    return BeforeValidator(parse)


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _unlisted(value: Any, serialize: Callable[[Any], Any]) -> Any:
    items = serialize(value)
    return items[0] if len(items) == 1 else items


def _shape(value: Any) -> str:
    return "<list>" if isinstance(value, list | tuple) else "<map>" if isinstance(value, dict | BaseModel) else "<one>"


def by_shape(expected: str) -> Discriminator:
    """Picks a union's member by the shape of the value, so that an error speaks of that member alone."""
    return Discriminator(_shape, custom_error_type="shape", custom_error_message=f"expected {expected}")


ONE, LIST, MAP = Tag("<one>"), Tag("<list>"), Tag("<map>")
_TEXT_OR_NUMBER = {"type": ["string", "number"]}

# A time, held in seconds.
Seconds = Annotated[
    float,
    BeforeValidator(parse_seconds),
    PlainSerializer(format_seconds, when_used="json"),
    WithJsonSchema(_TEXT_OR_NUMBER | {"examples": ["250ms", "1.5s", "2min"]}),
]
Bytes = Annotated[int, BeforeValidator(parse_bytes), WithJsonSchema(_TEXT_OR_NUMBER | {"examples": ["64MB"]})]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1), WithJsonSchema(_TEXT_OR_NUMBER)]
Count = Annotated[int, Field(ge=0, le=2**62)]
Positive = Annotated[int, Field(ge=1, le=2**31 - 1)]
Names = Annotated[
    tuple[Name, ...],
    BeforeValidator(_listed, json_schema_input_type=Name | tuple[Name, ...]),
    WrapSerializer(_unlisted, when_used="json"),
]
Counts = Annotated[
    tuple[Count, ...],
    BeforeValidator(_listed, json_schema_input_type=Count | tuple[Count, ...]),
]
