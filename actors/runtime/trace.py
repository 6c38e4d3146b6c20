"""Every message, as a structlog event stamped with virtual time."""

from collections.abc import MutableMapping
from enum import Enum
from typing import Any, TextIO

import structlog

from sparksim.actors.runtime.actor import unwrap
from sparksim.actors.runtime.dispatcher import Dispatcher
from sparksim.messages import SECOND, Action, Message, RDDNode, ShuffleDependency, TaskBinary, TaskEndReason
from sparksim.support.errors import printable

_UNREMARKABLE = ("profile", 0), ("resources", ())
_ITEMS_SHOWN = 8


def summarise(value: Any) -> Any:
    """A short plain form of a message's field."""
    match value:
        case Enum():
            return value.name
        case RDDNode():
            return value.name
        case TaskBinary():
            return value.rdd.name
        case ShuffleDependency():
            return value.shuffle_id
        case TaskEndReason():
            return value.describe()
        case Message() if hasattr(value, "task_id"):
            return value.task_id
        case Message():
            return fields_of(value)
        case tuple() | list():
            more = [f"... {len(value)} in all"] if len(value) > _ITEMS_SHOWN else []
            return [summarise(item) for item in value[:_ITEMS_SHOWN]] + more
        case dict():
            return dict(list(value.items())[:_ITEMS_SHOWN])
    return value


def fields_of(message: Any) -> dict[str, Any]:
    """The fields that were given and that say something, summarised."""
    if not isinstance(message, Message):
        return {}
    return {
        name: summarise(value)
        for name, value in message
        if name in message.model_fields_set
        and not (value is None or callable(value) or isinstance(value, Action) or (name, value) in _UNREMARKABLE)
    }


def _render(_logger: Any, _method: str, entry: MutableMapping[str, Any]) -> str:
    head = "{:11.6f}  {} -> {}  {}".format(*(entry.pop(key) for key in ("time", "sender", "receiver", "event")))
    line = " ".join([head, *(f"{name}={value}" for name, value in entry.items())])
    return printable(line)


def text_logger(file: TextIO) -> Any:
    """A logger of its own, which leaves the host's structlog configuration alone."""
    return structlog.BoundLogger(structlog.PrintLogger(file), processors=[_render], context={})


class _Tracer:
    def __init__(self, dispatcher: Dispatcher, logger: Any) -> None:
        self._clock, self._logger = dispatcher, logger

    def tap(self, sender: str, receiver: str, message: Any) -> None:
        message = unwrap(message)
        fields = fields_of(message) | {"time": self._clock.now / SECOND, "sender": sender, "receiver": receiver}
        self._logger.info(type(message).__name__, **fields)


def trace(dispatcher: Dispatcher, logger: Any) -> None:
    """Logs each message to a structlog logger as it is handed over."""
    dispatcher.taps.append(_Tracer(dispatcher, logger).tap)
