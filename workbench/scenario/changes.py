"""All that a what-if changes, as one value. Its fields are the command line's options and Python's keywords."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self, TypedDict

from sparksim.policies import settings
from sparksim.support.errors import InputError, quoted


class ChangeOptions(TypedDict, total=False):
    """The keywords that change a scenario, as the options of the same names do."""

    executors: int | None
    cores: int | None
    conf: Mapping[str, object] | None
    seed: int | None


@dataclass(frozen=True)
class Changes:
    executors: int | None = None
    cores: int | None = None
    conf: Mapping[str, str] = field(default_factory=dict)
    seed: int | None = None
    # To add, in the shape of the YAML.
    faults: Sequence[Any] = ()
    # Other logs to learn from. They change how a log is read, and not what is asked of it.
    calibrate: Sequence[str] = ()

    @classmethod
    def of(cls, **options: Any) -> "Changes":
        """From keywords, of which None counts as left out."""
        given = {name: value for name, value in options.items() if value is not None}
        given["conf"] = {key: as_text(value) for key, value in given.get("conf", {}).items()}
        given |= {name: tuple(given.get(name, ())) for name in ("faults", "calibrate")}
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
        flags += [f"--conf {key}={value}" for key, value in self.conf.items()]
        return " ".join(flags)

    @property
    def files(self) -> list[str]:
        """Those that it reads, and that no output may replace."""
        return [*self.calibrate, *(path for key, path in self.conf.items() if key == settings.ALLOCATION_FILE.key)]


def as_text(value: object) -> str:
    """A setting's value as Spark would be given it."""
    return str(value).lower() if isinstance(value, bool) else str(value)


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
