"""The pykka runtime. This is the only module that knows pykka's private hooks."""

import asyncio
import sys
import uuid
import weakref
from collections.abc import Callable, Generator, Mapping
from contextlib import suppress
from itertools import count, filterfalse
from typing import Any, ClassVar, Protocol, Self, TypeVar, overload

import pykka
from pykka._envelope import Envelope
from pykka.messages import _ActorStop

from sparksim.actors.runtime.dispatcher import Dispatcher
from sparksim.actors.runtime.environment import Environment
from sparksim.actors.runtime.gates import Handler, Inbox
from sparksim.actors.runtime.refs import SimRef
from sparksim.messages import SECOND, Request
from sparksim.support.errors import SimulationError
from sparksim.support.forking import WAYS, Copier

T = TypeVar("T")
Actor = TypeVar("Actor")
Taken = TypeVar("Taken")

# One random UUID, with its last group counted up.
_URN_STEM, _URN_ENDS = uuid.uuid4().urn[:-12], count()


class _Answering(Protocol[T]):
    def __call__(self, method: Callable[[Actor, Taken], T], /) -> Callable[[Actor, Taken], T]: ...


@overload
def handles(kind: type[Request[T]], /) -> _Answering[T]: ...
@overload
def handles(*kinds: type) -> Callable[[T], T]: ...
def handles(*kinds: type) -> Any:
    """Marks an actor's method as the handler of these message types. A subclass overrides it by name.

    The handler of a `Request` must return the type of reply that the request declares, and mypy holds it to that.
    """

    def mark(method: T) -> T:
        method.__dict__["handles"] = kinds
        return method

    return mark


class _WouldBlockError(SimulationError):
    def __init__(self, future: "SimFuture[Any]") -> None:
        super().__init__("the simulation is already running: inside it, await a reply instead of blocking")
        self.future = future


class SimFuture(pykka.Future[T]):
    """The reply to an `ask`. Await it inside the simulation; outside, `get` runs the simulation until it comes."""

    def __init__(self) -> None:
        super().__init__()
        self.dispatcher: Dispatcher | None = None
        self._outcome: tuple[Any, BaseException | None] | None = None
        self._waiters: list[asyncio.Future[None]] = []

    def get(self, *, timeout: float | None = None) -> T:
        if self._get_hook is not None:
            return super().get(timeout=timeout)
        if self._outcome is None and self.dispatcher is not None:
            if self.dispatcher.running:
                raise _WouldBlockError(self)
            self._run_until_answered(self.dispatcher, timeout)
        if self._outcome is None:
            raise pykka.Timeout("the simulation has no reply to give" if timeout is None else f"{timeout} seconds")
        value: T = self._outcome[0]
        if self._outcome[1] is not None:
            raise self._outcome[1]
        return value

    def set(self, value: T | None = None) -> None:
        self._settle(value, None)

    def set_exception(self, exc_info: Any = None) -> None:
        self._settle(None, (exc_info or sys.exc_info())[1])

    def __await__(self) -> Generator[Any, None, T]:
        while True:
            try:
                return self.get()
            except _WouldBlockError as blocked:  # this future, or the one that it is derived from
                blocked.future._waiters.append(waiter := asyncio.get_running_loop().create_future())
            yield from waiter

    def _settle(self, value: Any, error: BaseException | None) -> None:
        self._outcome = value, error
        for waiter in self._waiters:
            if not waiter.done():
                waiter.set_result(None)

    def _run_until_answered(self, dispatcher: Dispatcher, timeout: float | None) -> None:
        deadline = None if timeout is None else dispatcher.now + round(timeout * SECOND)
        dispatcher.run(steps=0)
        while self._outcome is None and (due := dispatcher.next_due()) is not None:
            if (deadline is not None and due > deadline) or (dispatcher.follows_host and due > dispatcher.now):
                return
            dispatcher.run(steps=1)


class _PykkaInbox:
    """What an ActorRef puts envelopes into. It must not let pykka's registry keep an abandoned run alive."""

    def __init__(self, inbox: Inbox) -> None:
        self.inbox = weakref.ref(inbox)
        self.kept: Inbox | None = None

    def put(self, envelope: Envelope[Any], /) -> None:
        if (inbox := self.inbox()) is None:
            raise pykka.ActorDeadError("its simulation is gone")
        if isinstance(envelope.reply_to, SimFuture):
            envelope.reply_to.dispatcher = inbox.dispatcher
        SimRef("caller", inbox).tell(envelope.message if envelope.reply_to is None else envelope)

    def get(self) -> Envelope[Any]:
        raise SimulationError("only the dispatcher takes messages from an inbox")

    def empty(self) -> bool:
        return (inbox := self.inbox()) is None or not inbox.held


class _Flag:
    """Stands in for a `threading.Event`, which takes a kilobyte. In virtual time no thread can wait for one."""

    __slots__ = ("_is_set",)

    def __init__(self) -> None:
        self._is_set = False

    def set(self) -> None:
        self._is_set = True

    def is_set(self) -> bool:
        return self._is_set


class Roll:
    """One simulation's entries in pykka's registry. They leave together, when it is closed or nobody holds it."""

    def __init__(self) -> None:
        self.refs: set[pykka.ActorRef[Any]] = set()
        weakref.finalize(self, _unregister, self.refs).atexit = False

    def __fork__(self, _: Copier) -> "Roll":
        return Roll()

    def close(self) -> None:
        _unregister(self.refs)


def _unregister(refs: set[pykka.ActorRef[Any]]) -> None:
    """In one pass. pykka's own method goes through the whole registry for each actor."""
    if refs:
        with pykka.ActorRegistry._actor_refs_lock:
            registered = pykka.ActorRegistry._actor_refs
            registered[:] = filterfalse(refs.__contains__, registered)
        refs.clear()


class SimActor(pykka.Actor):
    """A pykka actor that lives at an address in one simulation's virtual time.

    Mark methods with `handles`, or override `on_receive` as in any pykka actor.
    """

    role: ClassVar[str] = ""
    _handler_names: ClassVar[dict[type, str]] = {}
    actor_inbox: _PykkaInbox
    # By type of message: what to call with the message and the reply once its handler has returned.
    follow_ups: Mapping[type, Callable[[Any, Any], None]] = {}
    # By type of message: what takes the handler, with its follow-up, and returns a quicker one with the same effect.
    shortcuts: Mapping[type, Callable[[Handler], Handler]] = {}

    def __init_subclass__(cls) -> None:
        own = {kind: name for name, method in vars(cls).items() for kind in getattr(method, "handles", ())}
        cls._handler_names = cls._handler_names | own

    def __init__(self, env: Environment, address: str | None = None) -> None:
        self.env = env
        self.address = address or self.role or type(self).__name__
        self.inbox = Inbox.at(env.dispatcher, self.address)
        if self.inbox.actor is not None and self.inbox.actor.actor_ref.is_alive():
            raise SimulationError(f"an actor is already running at the address {self.address!r}")
        env.dispatcher.roll = env.dispatcher.roll or Roll()
        self._join_pykka(env.dispatcher.roll)
        if not env.dispatcher.owned:
            self.actor_inbox.kept = self.inbox

    def _join_pykka(self, roll: Roll) -> None:
        """Sets what `pykka.Actor.__init__` sets, in a third of the time: a cluster may have 100,000 executors."""
        self.actor_urn = f"{_URN_STEM}{next(_URN_ENDS):012x}"
        self.actor_inbox = self._create_actor_inbox()
        self.actor_stopped = _Flag()  # type: ignore[assignment]
        self._actor_ref = pykka.ActorRef(self)
        self._roll = roll
        roll.refs.add(self._actor_ref)

    def __fork__(self, copy: Copier) -> Self:
        """The copy is an actor in its own right, with its own reference and its own place in pykka's registry."""
        twin = copy.fields_of(self, but=(made := set[str]()))
        twin.inbox = copy(self.inbox)
        twin._join_pykka(copy(self._roll))
        made.update(vars(twin))
        copy.copies[id(self.actor_ref)] = twin.actor_ref
        if self.actor_stopped.is_set():
            twin.actor_stopped.set()
        else:
            pykka.ActorRegistry.register(twin.actor_ref)
        return twin

    def ref(self, address: str) -> SimRef:
        return self.env.ref(self.address, address)

    def on_receive(self, message: Any) -> Any:
        for kind in type(message).__mro__:
            if kind in self._handler_names:
                return getattr(self, self._handler_names[kind])(message)
        raise SimulationError(f"{self.address} has no handler for {type(message).__name__}")

    def handler_for(self, kind: type) -> Handler:
        """What the inbox calls for each message of this type."""
        if kind is Envelope:
            return self._answer
        if self.actor_stopped.is_set():
            return lambda _: None
        marked = kind in self._handler_names and type(self).on_receive is SimActor.on_receive
        handler: Handler = getattr(self, self._handler_names[kind]) if marked else self._handle_receive
        if kind in self.follow_ups:
            handler = _followed(handler, self.follow_ups[kind])
        return self.shortcuts[kind](handler) if kind in self.shortcuts else handler

    def failed(self, error: Exception) -> None:
        self._retire()
        with suppress(Exception):  # the first error is the one to report
            self.on_failure(type(error), error, error.__traceback__)

    def shut_down(self) -> None:
        if not self.actor_stopped.is_set():
            self._stop()

    def _answer(self, envelope: Envelope[Any]) -> None:
        assert envelope.reply_to is not None
        try:
            if self.actor_stopped.is_set() and not isinstance(envelope.message, _ActorStop):
                raise pykka.ActorDeadError(f"{self.address} stopped before handling the message")
            reply = self.handler_for(type(envelope.message))(envelope.message)
        except Exception:
            envelope.reply_to.set_exception()
        else:
            envelope.reply_to.set(reply)

    def _retire(self) -> None:
        if self._actor_ref in self._roll.refs:
            self._roll.refs.remove(self._actor_ref)
            pykka.ActorRegistry.unregister(self._actor_ref)
        self.actor_stopped.set()
        self.inbox.handlers.clear()

    def _stop(self) -> None:
        self._retire()
        self.on_stop()

    def _create_actor_inbox(self) -> _PykkaInbox:  # type: ignore[override]
        return _PykkaInbox(self.inbox)

    @staticmethod
    def _create_future() -> pykka.Future[Any]:
        return SimFuture()

    def _start_actor_loop(self) -> None:
        self.inbox.actor = self
        self.inbox.handlers.clear()
        try:
            self.on_start()
        except Exception as error:
            self.inbox.fail(self, error)


def _followed(handler: Handler, follow_up: Callable[[Any, Any], None]) -> Handler:
    def both(message: Any) -> Any:
        reply = handler(message)
        follow_up(message, reply)
        return reply

    return both


def _fork_ref(ref: pykka.ActorRef[Any], copy: Copier) -> pykka.ActorRef[Any]:
    """An actor with a thread of its own is no part of a simulation."""
    inbox = ref.actor_inbox.inbox() if isinstance(ref.actor_inbox, _PykkaInbox) else None
    return copy(inbox.actor).actor_ref if inbox and inbox.actor else ref


WAYS[pykka.ActorRef] = _fork_ref


def unwrap(message: Any) -> Any:
    """The message inside an `ask`."""
    return message.message if isinstance(message, Envelope) else message
