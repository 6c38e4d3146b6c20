"""An asyncio event loop whose clock and queue are the dispatcher's, so that `sleep` and `wait_for` are virtual."""

import asyncio
from collections.abc import Callable, Coroutine
from contextvars import Context, copy_context
from typing import TYPE_CHECKING, Any, TypeVar

from sparksim.messages import NEVER, SECOND

if TYPE_CHECKING:
    from sparksim.actors.runtime.dispatcher import Dispatcher, Timer

T = TypeVar("T")


class _Handle:
    def __init__(self, callback: Callable[..., object], arguments: tuple[Any, ...], context: Context | None) -> None:
        self._callback = callback
        self._arguments = arguments
        self._context = context if context is not None else copy_context()
        self.timer: Timer = [NEVER, 0, 0, self.run, None]

    def run(self, _: None) -> None:
        self._context.run(self._callback, *self._arguments)

    def cancel(self) -> None:
        self.timer[3] = None

    def cancelled(self) -> bool:
        return self.timer[3] is None

    def when(self) -> float:
        return int(self.timer[0]) / SECOND


class _LoopBase:
    """The part of AbstractEventLoop that needs no sockets or threads."""

    def __init__(self, dispatcher: "Dispatcher", rank: int) -> None:
        self._dispatcher = dispatcher
        self._rank = rank
        self._closed = False

    def time(self) -> float:
        return self._dispatcher.now / SECOND

    def call_soon(self, callback: Callable[..., object], *args: Any, context: Context | None = None) -> Any:
        return self.call_later(0, callback, *args, context=context)

    def call_at(self, when: float, callback: Callable[..., object], *args: Any, context: Context | None = None) -> Any:
        return self.call_later(when - self.time(), callback, *args, context=context)

    def call_later(
        self, delay: float, callback: Callable[..., object], *args: Any, context: Context | None = None
    ) -> Any:
        handle = _Handle(callback, args, context)
        if delay * SECOND < NEVER and not self._closed:
            due = self._dispatcher.now + max(0, round(delay * SECOND))
            handle.timer = self._dispatcher.schedule(due, self._rank, handle.run)
        return handle

    def is_running(self) -> bool:
        return self._dispatcher.running

    def is_closed(self) -> bool:
        return self._closed

    def close(self) -> None:
        self._closed = True

    def get_debug(self) -> bool:
        return False

    def call_exception_handler(self, context: dict[str, Any]) -> None:
        """An error that no task will ever look at ends the run, like one in an actor."""
        if not self._closed and "exception" in context:
            self._dispatcher.schedule(self._dispatcher.now, self._rank, _raise, context["exception"])


def _raise(error: BaseException) -> None:
    raise error


# AbstractEventLoop's stubs mark sockets, pipes and signals as abstract. They stay unimplemented, and raise.
if TYPE_CHECKING:
    _AbstractEventLoop: Any
else:
    _AbstractEventLoop = asyncio.AbstractEventLoop


class VirtualLoop(_LoopBase, _AbstractEventLoop):  # type: ignore[misc]
    """As a context manager it is the running loop, even inside another one such as Jupyter's."""

    def create_future(self) -> asyncio.Future[Any]:
        return asyncio.Future(loop=self)

    def create_task(self, coro: Coroutine[Any, Any, T], **options: Any) -> asyncio.Task[T]:
        return asyncio.Task(coro, loop=self, **options)

    def __enter__(self) -> None:
        self._dispatcher.running = True
        # These hooks are asyncio's documented interface for other event loops.
        self._outer = asyncio._get_running_loop()
        self._outer_task = asyncio.current_task(self._outer) if self._outer else None
        if self._outer and self._outer_task:
            asyncio._leave_task(self._outer, self._outer_task)
        asyncio._set_running_loop(self)

    def __exit__(self, *_: object) -> None:
        asyncio._set_running_loop(self._outer)
        if self._outer and self._outer_task:
            asyncio._enter_task(self._outer, self._outer_task)
        self._outer = self._outer_task = None
        self._dispatcher.running = False
