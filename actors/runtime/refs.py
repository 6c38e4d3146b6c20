"""How one actor reaches another: pykka's `ActorRef`, with `tell` and `ask`.

Where Spark puts a message on a queue, an actor here uses `tell`. Where Spark calls a method under a lock, it uses
`ask`. The subclasses model the few other ways in which Spark's threads meet, so that no handler has to.
"""

from collections.abc import Mapping
from typing import Any, Literal, TypeVar, overload

import pykka

from sparksim.actors.runtime.gates import Gate, Inbox, Wire
from sparksim.actors.runtime.timers import Phase
from sparksim.messages import CompletionEvent, Message, Request
from sparksim.support.errors import SimulationError

Reply = TypeVar("Reply")


def _of_the_actor(name: str) -> Any:
    return property(lambda ref: getattr(ref.inbox.started().actor_ref, name))


class SimRef(pykka.ActorRef[Any]):
    """One sender's reference to an address, so it can be made before an actor has started there."""

    __slots__ = ("_dispatcher", "inbox", "sender")

    actor_class = _of_the_actor("actor_class")
    actor_urn = _of_the_actor("actor_urn")
    actor_inbox = _of_the_actor("actor_inbox")
    actor_stopped = _of_the_actor("actor_stopped")

    def __init__(self, sender: str, inbox: Inbox) -> None:
        self.sender = sender
        self.inbox = inbox
        self._dispatcher = inbox.dispatcher

    def __str__(self) -> str:
        return f"{self.inbox.address}, from {self.sender}"

    def proxy(self) -> pykka.ActorProxy[Any]:
        return self.inbox.started().actor_ref.proxy()

    def tell(self, message: Any) -> None:
        """Queues the message behind all that is already due."""
        self._dispatcher.ready.append((self, message))

    @overload  # type: ignore[override]
    def ask(self, message: Request[Reply]) -> Reply: ...  # type: ignore[overload-overlap]
    @overload
    def ask(self, message: Message) -> None: ...
    @overload
    def ask(self, message: Any, block: Literal[False]) -> pykka.Future[Any]: ...
    def ask(self, message: Any, block: bool = True, timeout: float | None = None) -> Any:
        """Runs the receiver's handler at once, and returns its reply. With `block=False` it queues, for a future."""
        if not block:
            return super().ask(message, block=False)
        inbox, taps = self.inbox, self._dispatcher.taps
        if inbox.busy:
            raise SimulationError(f"{self.sender} asked {inbox.address}, which is already on the stack")
        if taps:
            self._tap(self.sender, inbox.address, message)
        inbox.busy = True
        try:
            reply = (inbox.handlers.get(type(message)) or inbox.handler_for(message))(message)
        except Exception as error:
            inbox.fail(message, error)
        inbox.busy = False
        if taps:
            for item in reply if isinstance(reply, list) else (reply,):
                if isinstance(item, Message):
                    self._tap(inbox.address, self.sender, item)
        return reply

    def _tap(self, sender: str, receiver: str, message: Any) -> None:
        for tap in self._dispatcher.taps:
            tap(sender, receiver, message)


class RemoteRef(SimRef):
    """Between the driver and an executor. A message that is told crosses the network, which may delay or hold it."""

    __slots__ = ("_wire",)

    def __init__(self, sender: str, inbox: Inbox, wire: Wire) -> None:
        super().__init__(sender, inbox)
        self._wire = wire

    def tell(self, message: Any) -> None:
        wire, clock = self._wire, self._dispatcher
        if wire.latency:
            clock.schedule(clock.now + wire.latency, Phase.TASK_END, self.tell_without_latency, message)
        else:
            (clock.ready if wire.held is None else wire.held).append((self, message))

    def tell_without_latency(self, message: Any) -> None:
        """Skips the network's latency, but still waits while the wire is held."""
        (self._dispatcher.ready if self._wire.held is None else self._wire.held).append((self, message))


class ResultThreadRef(SimRef):
    """From the TaskScheduler to its own result threads, as the last thing that a handler does.

    A result races the offer of the core that its task freed. It loses, unless `offers` is held (BE-5).
    """

    __slots__ = ("_lanes", "_offers")

    def __init__(self, inbox: Inbox, lanes: Mapping[str, Wire], offers: Gate) -> None:
        super().__init__(inbox.address, inbox)
        self._lanes = lanes
        self._offers = offers

    def tell(self, message: CompletionEvent) -> None:
        if self._offers.held is not None:
            self.inbox.handler_for(message)(message)
        elif self._lanes and (lane := self._lanes.get(message.task.executor_id)) and lane.held is not None:
            lane.held.append((self, message))
        else:
            self._dispatcher.ready.append((self, message))


class QuickRef(SimRef):
    """For a queue that is far quicker than its sender: what is told is handled at once, unless that queue is held."""

    def tell(self, message: Any) -> None:
        if self.inbox.held is None:
            self.ask(message)
        else:
            super().tell(message)


class ReentrantRef(SimRef):
    """For a call back into an actor that is itself still calling, which Spark's re-entrant locks allow.

    An actor takes one message at a time. So this `ask` has no reply, and is made as soon as the running handlers have
    returned, ahead of every queued message. A later `tell` stays behind it.
    """

    def ask(self, message: Message) -> None:  # type: ignore[override]
        if self._dispatcher.running:
            self._dispatcher.deferred.append((SimRef(self.sender, self.inbox).ask, message))
        else:
            super().ask(message)

    def tell(self, message: Any) -> None:
        plain = SimRef(self.sender, self.inbox)
        if self._dispatcher.deferred:
            self._dispatcher.deferred.append((plain.tell, message))
        else:
            plain.tell(message)


class WorkingRef(SimRef):
    """From an event loop that has work to do before some of its calls, and takes no message meanwhile."""

    _busy_until = 0

    def ask_after(self, work: int, message: Message) -> None:
        """Asks after `work` microseconds, counted from the end of any work that the sender still has to do."""
        clock = self._dispatcher
        if not work and self._busy_until <= clock.now:
            self.ask(message)
            return
        self._busy_until = max(self._busy_until, clock.now) + work
        clock.schedule(self._busy_until, Phase.TASK_END, self.ask, message)
        Inbox.at(clock, self.sender).stall(self._busy_until - clock.now)
