"""All that a what-if changes, as one value. Its fields are the command line's options and Python's keywords."""

import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self, TypedDict

from sparksim.policies import settings
from sparksim.scenario import limits
from sparksim.scenario.values import as_text
from sparksim.support.errors import InputError, quoted

_MOST_DATA = 1_000_000


class ChangeOptions(TypedDict, total=False):
    """The keywords that change a scenario, as the options of the same names do."""

    executors: int | None
    cores: int | None
    conf: Mapping[str, object] | None
    seed: int | None
    partitions: Mapping[str, int] | None
    even: str | Iterable[str] | None
    data: float | None


@dataclass(frozen=True)
class Changes:
    executors: int | None = None
    cores: int | None = None
    conf: Mapping[str, str] = field(default_factory=dict)
    seed: int | None = None
    # By the name of an RDD, which for a log is a stage's.
    partitions: Mapping[str, int] = field(default_factory=dict)
    even: tuple[str, ...] = ()
    data: float | None = None
    # To add, in the shape of the YAML.
    faults: Sequence[Any] = ()
    # Other logs to learn from. They change how a log is read, and not what is asked of it.
    calibrate: Sequence[str] = ()

    @classmethod
    def of(cls, *, pools: str | os.PathLike[str] | None = None, **options: Any) -> "Changes":
        """From keywords, of which None counts as left out. `pools` stands for two settings."""
        given = {name: value for name, value in options.items() if value is not None}
        fair = {settings.SCHEDULER_MODE.key: "FAIR", settings.ALLOCATION_FILE.key: os.fspath(pools)} if pools else {}
        given["conf"] = fair | {key: as_text(value) for key, value in given.get("conf", {}).items()}
        given |= {name: tuple(given.get(name, ())) for name in ("faults", "calibrate")}
        given["partitions"] = {name: _tasks(name, count) for name, count in given.get("partitions", {}).items()}
        given["even"] = (even,) if isinstance(even := given.get("even", ()), str) else tuple(even)
        if "data" in given:
            given["data"] = _factor(given["data"])
        return cls(**given)

    def given(self) -> dict[str, Any]:
        """The fields that ask for something."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return {name: value for name, value in values.items() if value not in (None, (), {})}

    def __bool__(self) -> bool:
        return bool(self.given().keys() - {"calibrate"})

    def then(self, later: "Changes") -> Self:
        """Both on one command line, where the later option wins."""
        merged = self.given()
        for name, value in later.given().items():
            if isinstance(value, Mapping):
                merged[name] = {**merged.get(name, {}), **value}
            else:
                merged[name] = (*merged.get(name, ()), *value) if isinstance(value, tuple) else value
        return replace(self, **merged)

    def __str__(self) -> str:
        """As it is typed on the command line."""
        counts = {"executors": self.executors, "cores": self.cores, "seed": self.seed}
        flags = [f"--{name} {value}" for name, value in counts.items() if value is not None]
        flags += ["--conf " + shlex.quote(f"{key}={value}") for key, value in self.conf.items()]
        flags += [f"--partitions {shlex.quote(name)}={count}" for name, count in self.partitions.items()]
        flags += [f"--even {shlex.quote(name)}" for name in self.even]
        return " ".join(flags + ([f"--data {self.data:g}"] if self.data else []))

    @property
    def files(self) -> list[str]:
        """Those that it reads, and that no output may replace."""
        return [*self.calibrate, *(path for key, path in self.conf.items() if key == settings.ALLOCATION_FILE.key)]


def _tasks(name: str, count: object) -> int:
    text = str(count)
    if not (text.isdecimal() and len(text) < 10 and 1 <= int(text) <= limits.PARTITIONS):
        limit = f"1 to the limit of {limits.PARTITIONS:,}"
        raise InputError(f"--partitions {quoted(name)} takes a whole number from {limit}, not {quoted(count)}")
    return int(text)


def _factor(value: object) -> float:
    with suppress(ValueError):
        if 0 < (factor := float(str(value))) <= _MOST_DATA:
            return factor
    raise InputError(f"--data takes a factor above 0 and up to {_MOST_DATA:,}, such as 2 or 0.5, not {quoted(value)}")


def parse_pairs(option: str, pairs: Iterable[str], example: str) -> dict[str, str]:
    parsed = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals or not key.strip():
            raise InputError(f"{option} {quoted(pair)}: write {example}")
        parsed[key.strip()] = value.strip()
    return parsed


def parse_conf(pairs: Iterable[str]) -> dict[str, str]:
    return parse_pairs("--conf", pairs, "KEY=VALUE, such as spark.locality.wait=0s")
