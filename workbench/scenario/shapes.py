"""The shapes that a scenario's values take: one of a few words, a list, or a choice between one, a list and a map."""

from typing import Annotated, Any, TypeVar, cast

from pydantic import BaseModel, BeforeValidator, Discriminator, GetPydanticSchema, Tag
from pydantic_core import CoreSchema

from sparksim.scenario import limits
from sparksim.support.errors import quoted, suggest

T = TypeVar("T")


def choice(*words: str) -> BeforeValidator:
    """Takes any of these words in any case."""
    by_lower = {word.lower(): word for word in words}

    def parse(value: Any) -> str:
        word = by_lower.get(str(value).strip().lower())
        if word is None:
            raise ValueError(f"{quoted(value)} is not known; {suggest(str(value), words)}")
        return word

    return BeforeValidator(parse)


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple | range) else [value]


def _shape(value: Any) -> str:
    return "<list>" if isinstance(value, list | tuple) else "<map>" if isinstance(value, dict | BaseModel) else "<one>"


def by_shape(expected: str) -> Discriminator:
    """Picks a union's member by the shape of the value, so that an error speaks of that member alone."""
    return Discriminator(_shape, custom_error_type="shape", custom_error_message=f"expected {expected}")


def _few_enough(entries: Any) -> Any:
    if isinstance(entries, list | tuple | dict) and len(entries) > limits.ENTRIES:
        raise ValueError(f"this is past the limit of {limits.ENTRIES:,} entries")
    return entries


# Stops at the first bad entry: a million errors would take a gigabyte, and say no more.
# Not Field(fail_fast=True), which older versions of pydantic refuse on a dict.
FIRST_ERROR = GetPydanticSchema(lambda kind, build: cast("CoreSchema", {**build(kind), "fail_fast": True}))
FEW_ENOUGH = BeforeValidator(_few_enough)
# The members of a union that `by_shape` picks from.
LIST = Tag("<list>")
One = Annotated[T, Tag("<one>")]
ListOf = Annotated[tuple[T, ...], FIRST_ERROR, LIST]
Map = Annotated[T, Tag("<map>")]
