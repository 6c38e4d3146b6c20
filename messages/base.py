"""The roots of the vocabulary, and the unit of time."""

from typing import Any, Generic, Self, TypeVar

from pydantic import BaseModel, ConfigDict

from sparksim.support.forking import shared

Reply = TypeVar("Reply")

# Every time and duration in a message is a whole number of microseconds.
MILLISECOND = 1_000
SECOND = 1_000_000
NEVER = 2**62


@shared
class Message(BaseModel):
    """A frozen value that passes between actors, validated when it is built."""

    # Building schemas on first use keeps start-up short.
    model_config = ConfigDict(frozen=True, extra="forbid", arbitrary_types_allowed=True, defer_build=True)


def family(kind: type[Message]) -> list[type[Message]]:
    """The type and all its subclasses."""
    return [kind, *(descendant for child in kind.__subclasses__() for descendant in family(child))]


class Request(Message, Generic[Reply]):
    """A message that has a reply of this type, which `ask` returns."""

    def __class_getitem__(cls, _: Any) -> type[Self]:
        return cls  # only mypy reads the reply's type, and pydantic would build a class for each


class Event(Message):
    """Something that happened, published to observers."""

    time: int

    @property
    def seconds(self) -> float:
        return self.time / SECOND


class ListenerEvent(Event):
    """An event that Spark posts on its listener bus."""


class DecisionEvent(Event):
    """A decision that Spark makes but does not log. It is built only if someone subscribes to it."""
