"""Spark's configuration: its value grammar (CFG-1), and typed access to the settings."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Generic, Literal, TypeVar, cast

from sparksim.messages import MILLISECOND, SECOND
from sparksim.policies.versions import RULES, SparkVersion
from sparksim.support.forking import shared

T = TypeVar("T")

_TIME_UNITS = {
    "us": 1,
    "ms": MILLISECOND,
    "s": SECOND,
    "m": 60 * SECOND,
    "min": 60 * SECOND,
    "h": 3600 * SECOND,
    "d": 86400 * SECOND,
}
_INT_MAX = 2**31 - 1


class SettingError(ValueError):
    """A setting that Spark would refuse."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(f"{key}: {problem}")
        self.key = key
        self.problem = problem


@dataclass(frozen=True)
class Time:
    """Reads a time in Spark's grammar, cut to a whole number of `unit`, and gives microseconds."""

    unit: Literal["ms", "s"]
    positive: bool = False

    def __call__(self, text: str) -> int:
        match = re.fullmatch(r"(-?[0-9]{1,19}) *([a-z]*)", text.lower())
        if not match or (match[2] and match[2] not in _TIME_UNITS):
            raise ValueError("expected a whole number and a unit (us, ms, s, min, h or d), such as 1500ms")
        unit = _TIME_UNITS[self.unit]
        value = int(match[1]) * _TIME_UNITS[match[2] or self.unit] // unit * unit
        if value < 0 or (self.positive and value == 0):
            raise ValueError(f"expected at least {int(self.positive)}{self.unit}")
        return value


def boolean(text: str) -> bool:
    if text.lower() not in ("true", "false"):
        raise ValueError("expected true or false")
    return text.lower() == "true"


def integer(minimum: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"[+-]?[0-9]{1,10}", text) or not minimum <= int(text) <= _INT_MAX:
            raise ValueError(f"expected a whole number from {minimum} to {_INT_MAX}")
        return int(text)

    return parse


def number(maximum: float = math.inf, *, positive: bool = False) -> Callable[[str], float]:
    def parse(text: str) -> float:
        value = float(text) if re.fullmatch(r"\+?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,2})?", text) else -1
        if not 0 <= value <= maximum or (positive and value == 0):
            upper = f" and at most {maximum:g}" if maximum < math.inf else ""
            raise ValueError(f"expected a number {'above 0' if positive else 'of 0 or more'}{upper}, such as 0.5")
        return value

    return parse


def cpus(text: str) -> int | Fraction:
    number(positive=True)(text)
    value = Fraction(text)
    return value.numerator if value.denominator == 1 else value


def size(text: str) -> int:
    match = re.fullmatch(r"([0-9]{1,19}) *([kmgtp]?)(?:i?b)?", text.lower())
    if not match:
        raise ValueError("expected a whole number of bytes, or one with a unit such as 64m or 1g")
    return int(match[1]) << 10 * " kmgtp".index(match[2] or " ")


def scheduling_mode(text: str) -> str:
    if text.upper() not in ("FIFO", "FAIR"):
        raise ValueError("expected FIFO or FAIR")
    return text.upper()


@dataclass(frozen=True, eq=False)
class Setting(Generic[T]):
    key: str
    parse: Callable[[str], T]
    # Text to parse, another setting to follow, or None for unset.
    default: "str | Setting[Any] | None"
    default_3_5: str | None = None
    since_4: bool = False


@shared
class SparkConf:
    """Settings by Spark's own keys, with the defaults of one version. Values are parsed on first use."""

    def __init__(self, values: Mapping[str, str] | None = None, version: SparkVersion = "4.3") -> None:
        self.values = dict(values or {})
        self.version = version
        self.rules = RULES[version]
        self._parsed: dict[Setting[Any], object] = {}

    def __contains__(self, setting: Setting[Any]) -> bool:
        return setting.key in self.values and self.knows(setting)

    def knows(self, setting: Setting[Any]) -> bool:
        """Whether this version of Spark has the setting."""
        return self.rules.has_settings_of_4 or not setting.since_4

    def __getitem__(self, setting: Setting[T]) -> T:
        value = self.get(setting)
        if value is None:
            raise KeyError(f"{setting.key} is not set and has no default")
        return value

    def get(self, setting: Setting[T]) -> T | None:
        if setting not in self._parsed:
            self._parsed[setting] = self._read(setting)
        return cast("T | None", self._parsed[setting])

    def _read(self, setting: Setting[Any]) -> object:
        if setting in self:
            text = self.values[setting.key]
            try:
                return setting.parse(text.strip())
            except ValueError as error:
                raise SettingError(setting.key, f"{text!r} is not valid: {error}") from None
        default = setting.default if self.rules.has_settings_of_4 else setting.default_3_5 or setting.default
        if isinstance(default, Setting):
            return self.get(default)
        return None if default is None else setting.parse(default)
