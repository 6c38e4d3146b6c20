"""A user's functions and actors as subscribers to a simulation's events."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import pykka

from sparksim.actors.runtime import ListenerBus
from sparksim.messages import Event
from sparksim.support.errors import Halt, quoted

E = TypeVar("E", bound=Event)
Listener = Callable[[E], object] | pykka.ActorRef[Any]


class ListenerFailed(Halt):
    """Carries a listener's exception past the actor that posted the event, which is not at fault."""


def subscribe(bus: ListenerBus, listener: Listener[E], kinds: Sequence[type[E]]) -> Callable[[], None]:
    deliver = listener.tell if isinstance(listener, pykka.ActorRef) else listener
    if not callable(deliver) or isinstance(deliver, type) or inspect.iscoroutinefunction(deliver):
        raise TypeError(f"a listener is a plain function or an ActorRef, and comes first; got {quoted(listener)}")
    for kind in kinds:
        if not (isinstance(kind, type) and issubclass(kind, Event)):
            raise TypeError(f"{quoted(kind)} is not a type of event, such as messages.SparkListenerTaskEnd")

    def guarded(event: E) -> None:
        try:
            deliver(event)
        except Exception as error:
            raise ListenerFailed(error) from error

    bus.subscribe(guarded, *kinds)
    return partial(bus.unsubscribe, guarded)
