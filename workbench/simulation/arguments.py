"""Checking what a caller passes, by the rules that hold for the same keys in a scenario."""

import inspect
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pydantic import ValidationError

from sparksim.scenario.values import Problem, microseconds, parse_seconds
from sparksim.support.errors import InputError, quoted, suggest

# Seconds, or text such as "250ms".
Time = float | str


@contextmanager
def checking(call: str) -> Iterator[None]:
    """Reports the first thing wrong as an InputError that names the call and the key."""

    def refusal(path: tuple[str | int, ...], problem: object) -> InputError:
        key = ".".join(str(step) for step in path if not str(step).startswith("<"))
        return InputError(": ".join(filter(None, (call, key, str(problem)))))

    try:
        yield
    except ValidationError as error:
        detail = error.errors(include_url=False)[0]
        cause = detail.get("ctx", {}).get("error")
        raise refusal((*detail["loc"], *getattr(cause, "path", ())), cause or detail["msg"]) from None
    except Problem as problem:
        raise refusal(problem.path, problem) from None


def plain(value: Any) -> Any:
    """With numpy's numbers and arrays, and ranges, turned into the numbers and lists that YAML would give."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def to_microseconds(time: Time, call: str) -> int:
    try:
        return microseconds(parse_seconds(plain(time)))
    except ValueError as error:
        raise InputError(f"{call}({quoted(time)}): {error if time == time else 'this is not a time'}") from None


def accepts(function: Any, arguments: int) -> bool:
    """Whether it can be called with this many."""
    try:
        inspect.signature(function).bind(*[None] * arguments)
    except TypeError:
        return False
    except ValueError:  # a compiled function need not have a signature
        pass
    return True


def require(name: str, known: Collection[str], what: str) -> None:
    if name not in known:
        raise Problem(f"there is no {what} {quoted(name)}; {suggest(str(name), known)}")
