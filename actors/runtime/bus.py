"""The one stream of events from which everything that comes out of a run is computed."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, Self, TypeVar

from sparksim.actors.runtime.dispatcher import Dispatcher
from sparksim.messages import Event, Message, builder, family
from sparksim.support.forking import Copier

E = TypeVar("E", bound=Message)

_builder_of: Callable[[type[Event]], Callable[..., Event]] = cache(builder)


class ListenerBus:
    """Hands each event to its subscribers at once, in the order in which they subscribed.

    The DAGScheduler also posts each BeginEvent and CompletionEvent as it is, for those who ask for them by name.
    They say what SparkListenerTaskStart and SparkListenerTaskEnd say, and cost nothing more to build.
    """

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        # On a task's path, test `kind in bus.wanted` before building an event.
        self.wanted: dict[type[Message], tuple[Callable[[Any], object], ...]] = {}

    def __fork__(self, copy: Copier) -> Self:
        twin = copy.fields_of(self, but=("wanted",))
        twin.wanted = {}
        for kind, callbacks in self.wanted.items():
            copy.carry_over(callbacks, partial(twin._add, kind))
        return twin

    def subscribe(self, callback: Callable[[E], object], *kinds: type[E]) -> None:
        """Subscribes to these types of event and their subclasses, or with none to all events."""
        for kind in dict.fromkeys(member for root in kinds or (Event,) for member in family(root)):
            self._add(kind, callback)

    def _add(self, kind: type[Message], callback: Callable[[Any], object]) -> None:
        self.wanted[kind] = (*self.wanted.get(kind, ()), callback)

    def unsubscribe(self, callback: Callable[[Any], object]) -> None:
        for kind, callbacks in list(self.wanted.items()):
            if remaining := tuple(other for other in callbacks if other != callback):
                self.wanted[kind] = remaining
            else:
                del self.wanted[kind]

    def post(self, event: Message) -> None:
        for callback in self.wanted.get(type(event), ()):
            callback(event)

    def emit(self, kind: type[Event], **fields: Any) -> None:
        """Builds and posts an event, stamped with the time, if anyone wants it."""
        if kind in self.wanted:
            self.post(_builder_of(kind)(time=self._dispatcher.now, **fields))
