"""Watching a run from outside: by its events and messages, and never by an actor's state."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeVar

from sparksim.actors.runtime import Environment
from sparksim.actors.runtime.actor import unwrap
from sparksim.actors.runtime.gates import Inbox
from sparksim.messages import Event, Message, family
from sparksim.support.forking import shared

Method = TypeVar("Method", bound=Callable[..., None])
Handler = Callable[[Any], None]


@shared
class Interest(NamedTuple):
    kind: type[Message]
    receiver: str | None
    sender: str | None
    afterwards: bool


def _marker(interests: list[Interest]) -> Callable[[Method], Method]:
    def mark(method: Method) -> Method:
        method.__dict__.setdefault("interests", []).extend(interests)
        return method

    return mark


def on(*kinds: type[Message], to: str | None = None, by: str | None = None) -> Callable[[Method], Method]:
    """Calls the method with each such event, or with each such message just before its receiver handles it.

    Some messages are passed on from actor to actor: `to` and `by` pick one hop by its receiver and its sender.
    """
    return _marker([Interest(kind, to, by, False) for kind in kinds])


def after(*kinds: type[Message], to: str, by: str | None = None) -> Callable[[Method], Method]:
    """Calls the method with each such message once its receiver has handled it, before anything else happens."""
    if any(issubclass(kind, Event) for kind in kinds):
        raise TypeError("an event has no receiver to wait for: use `on`")
    return _marker([Interest(kind, to, by, True) for kind in kinds])


@cache
def _interests(observer: type) -> list[tuple[str, Interest]]:
    marked = {
        name: method.interests
        for ancestor in reversed(observer.__mro__)
        for name, method in vars(ancestor).items()
        if hasattr(method, "interests")
    }
    return [
        (name, interest._replace(kind=kind))
        for name, interests in marked.items()
        for interest in interests
        for kind in ([interest.kind] if issubclass(interest.kind, Event) else family(interest.kind))
    ]


class Switchboard:
    """Hands a run's events and messages to the marked methods of observers, in the order of their connection."""

    def __init__(self, env: Environment) -> None:
        self._env = env
        self._routes: dict[type, list[tuple[Interest, Handler]]] = {}
        self._deferred: list[tuple[Inbox, Handler, Message, int]] = []
        self._deferred_time: int | None = None
        env.dispatcher.taps.append(self._tap)

    @property
    def now(self) -> int:
        """The time of what is being observed."""
        return self._env.dispatcher.now if self._deferred_time is None else self._deferred_time

    def connect(self, observer: object) -> None:
        for name, interest in _interests(type(observer)):  # type: ignore[arg-type]
            if issubclass(interest.kind, Event):
                self._env.bus.subscribe(getattr(observer, name), interest.kind)
            else:
                self._routes.setdefault(interest.kind, []).append((interest, getattr(observer, name)))

    def flush(self) -> None:
        """Makes the `after` calls that are due. Every handler starts with a message, so nothing has changed since."""
        deferred = self._deferred
        while deferred and not deferred[-1][0].busy:
            _, handler, message, self._deferred_time = deferred.pop()
            handler(message)
        self._deferred_time = None

    def _tap(self, sender: str, receiver: str, message: Any) -> None:
        if self._deferred:
            self.flush()
        message = unwrap(message)
        for (_, to, by, afterwards), handler in self._routes.get(type(message), ()):
            if (to is None or to == receiver) and (by is None or by == sender):
                if afterwards:
                    self._deferred.append((self._env.inbox(receiver), handler, message, self._env.dispatcher.now))
                else:
                    handler(message)
