"""How a message gets from one actor to another: by call, through a queue, or over the network."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NoReturn

from sparksim.actors.runtime.dispatcher import Dispatcher, Phase
from sparksim.messages import Message
from sparksim.policies import PolicyError
from sparksim.support.errors import ActorError, Halt, SimulationError

if TYPE_CHECKING:
    from sparksim.actors.runtime.actor import SimActor

Handler = Callable[[Any], Any]


class Gate:
    """Somewhere that messages can be stalled. They leave in the order they came, when the last hold is released."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self.dispatcher = dispatcher
        self.held: list[tuple[Link, Any]] | None = None
        self.on_hold: Callable[[], object] | None = None
        self._holds = 0

    def hold(self) -> None:
        self._holds += 1
        if self.held is None:
            self.held = []
            if self.on_hold:
                self.on_hold()

    def release(self, _: object = None) -> None:
        if self.held is None:
            raise SimulationError("nothing is held here, so there is nothing to release")
        self._holds -= 1
        if not self._holds:
            held, self.held = self.held, None
            self._let_go(held)

    def _let_go(self, held: list[tuple["Link", Any]]) -> None:
        # Whatever is still in the dispatcher's queue for this inbox came later.
        self.dispatcher.ready.extendleft(reversed(held))

    def stall(self, duration: int) -> None:
        self.hold()
        self.dispatcher.schedule(self.dispatcher.now + duration, Phase.TASK_END, self.release)


class Wire(Gate):
    """The network between the driver and one executor, in both directions."""

    latency = 0

    def _let_go(self, held: list[tuple["Link", Any]]) -> None:
        # Whatever is in the dispatcher's queue crossed before the hold.
        self.dispatcher.ready.extend(held)


class Network(Gate):
    """All the wires. While it is held, so is each of them, even one that is laid in the meantime."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        super().__init__(dispatcher)
        self._wires: dict[str, Wire] = {}

    def wire(self, executor_id: str) -> Wire:
        if executor_id not in self._wires:
            self._wires[executor_id] = Wire(self.dispatcher)
            if self.held is not None:
                self._wires[executor_id].hold()
        return self._wires[executor_id]

    def hold(self) -> None:
        for wire in self._wires.values() if self.held is None else ():
            wire.hold()
        super().hold()

    def _let_go(self, held: list[tuple["Link", Any]]) -> None:
        for wire in self._wires.values():
            wire.release()


class _Handlers(dict[type, Handler]):
    def __init__(self, inbox: "Inbox") -> None:
        self._inbox = inbox

    def __missing__(self, kind: type) -> Handler:
        actor = self._inbox.actor
        if actor is None:
            raise SimulationError(f"no actor has been started at the address {self._inbox.address!r}")
        handler = self[kind] = actor.handler_for(kind)
        return handler


class Inbox(Gate):
    """An address. It can be linked to before an actor is started at it."""

    def __init__(self, dispatcher: Dispatcher, address: str) -> None:
        super().__init__(dispatcher)
        self.address = address
        self.actor: SimActor | None = None
        self.handlers = _Handlers(self)
        self.busy = False

    @classmethod
    def at(cls, dispatcher: Dispatcher, address: str) -> "Inbox":
        if address not in dispatcher.inboxes:
            dispatcher.inboxes[address] = cls(dispatcher, address)
        return dispatcher.inboxes[address]

    def deliver(self, link: "Link", message: Any) -> None:
        if self.held is not None and not link.urgent:
            self.held.append((link, message))
        else:
            link.call(message)

    def fail(self, message: Any, error: Exception) -> NoReturn:
        self.busy = False
        if isinstance(error, ActorError | Halt | PolicyError | BrokenPipeError):
            raise error
        if self.actor is not None:
            self.actor.failed(error)
        raise ActorError(f"{self.address} failed on {type(message).__name__}: {error!r}") from error

    def close(self) -> None:
        if self.actor is not None:
            self.actor.shut_down()
        self.actor = self.on_hold = self.held = None
        self.handlers.clear()


class Link:
    """One sender's way to one inbox."""

    __slots__ = ("_dispatcher", "_put", "_taps", "inbox", "sender", "urgent")

    def __init__(self, sender: str, inbox: Inbox, *, urgent: bool = False) -> None:
        self.sender = sender
        self.inbox = inbox
        self.urgent = urgent
        self._dispatcher = inbox.dispatcher
        self._put = inbox.dispatcher.ready.append
        self._taps = inbox.dispatcher.taps

    def send(self, message: Any) -> None:
        """Queues the message behind all that is already due."""
        self._put((self, message))

    def call(self, message: Any) -> Any:
        """Runs the receiver's handler at once and returns its reply, as Spark does under a lock."""
        inbox = self.inbox
        if inbox.busy:
            raise SimulationError(f"{self.sender} called {inbox.address}, which is already on the stack")
        if taps := self._taps:
            self._tap(self.sender, inbox.address, message)
        inbox.busy = True
        try:
            reply = inbox.handlers[type(message)](message)
        except Exception as error:
            inbox.fail(message, error)
        inbox.busy = False
        if taps:
            for item in reply if isinstance(reply, list) else (reply,):
                if isinstance(item, Message):
                    self._tap(inbox.address, self.sender, item)
        return reply

    def call_next(self, message: Any) -> None:
        """Stands for a call to an actor that may be on the stack: it runs before anything else that is queued."""
        ready = self._dispatcher.ready
        position = next((i for i, (link, _) in enumerate(ready) if not link.urgent), len(ready))
        ready.insert(position, (Link(self.sender, self.inbox, urgent=True), message))

    def _tap(self, sender: str, receiver: str, message: Any) -> None:
        for tap in self._taps:
            tap(sender, receiver, message)


class WireLink(Link):
    """A link whose messages first cross a wire."""

    __slots__ = ("_wire",)

    def __init__(self, sender: str, inbox: Inbox, wire: Wire) -> None:
        super().__init__(sender, inbox)
        self._wire = wire

    def send(self, message: Any) -> None:
        wire = self._wire
        if wire.latency:
            self._dispatcher.schedule(self._dispatcher.now + wire.latency, Phase.TASK_END, self.send_at_once, message)
        elif wire.held is None:
            self._put((self, message))
        else:
            wire.held.append((self, message))

    def send_at_once(self, message: Any) -> None:
        """Without the wire's latency, though it still waits while the wire is held."""
        held = self._wire.held
        (self._put if held is None else held.append)((self, message))
