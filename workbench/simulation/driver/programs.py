"""Driver programs, each run as `asyncio.run` would run it, but on a simulation's loop."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any, TypeVar

from sparksim.actors import Environment
from sparksim.simulation.arguments import accepts
from sparksim.simulation.driver.readiness import Readiness
from sparksim.support.errors import SimulationError, quoted

T = TypeVar("T")

# Inherited by every task that a program starts.
_PROGRAM: ContextVar[object] = ContextVar("program")


class Programs:
    def __init__(self, env: Environment, readiness: Readiness) -> None:
        self._loop = env.dispatcher.loop
        self._readiness = readiness
        self._running: list[asyncio.Task[Any]] = []

    @property
    def any_running(self) -> bool:
        return bool(self._running)

    def start(self, main: Callable[[Any], Awaitable[T]], context: object) -> asyncio.Task[T]:
        if inspect.iscoroutine(main):
            main.close()
            raise TypeError("a driver program is called for you, with its context: pass `main`, not `main(...)`")
        if not accepts(main, 1):
            raise TypeError(f"a driver program is an `async def main(sc)`, and {quoted(main)} is not")
        task = self._loop.create_task(self._run(main, context))
        task.add_done_callback(self._ended)
        self._running.append(task)
        return task

    def check_all_ended(self) -> None:
        """Call it once nothing more can happen."""
        self._loop.raise_unseen_error()
        if self._running:
            place = _place_of(self._running[0])
            raise SimulationError(f"the driver program waits at {place} for something that can never happen")

    async def _run(self, main: Callable[[Any], Awaitable[T]], context: object) -> T:
        _PROGRAM.set(asyncio.current_task())
        ready = asyncio.Event()
        self._readiness.when_ready(ready.set)
        await ready.wait()
        body = main(context)
        if not inspect.isawaitable(body):
            raise TypeError(f"a driver program is an `async def` that awaits its actions, and {quoted(main)} is not")
        value = await body
        if inspect.iscoroutine(value):
            value.close()
            raise TypeError(
                f"the driver program returned {value.__qualname__}(...) without running it; put `await` first"
            )
        return value

    def _ended(self, program: asyncio.Task[Any]) -> None:
        self._running.remove(program)
        for task in list(self._loop.tasks):
            if task.origin.get(_PROGRAM) is program and task not in self._running:
                task.cancel()
        if not program.cancelled() and not self._loop.closing:
            program.result()  # its exception ends the run


def _place_of(program: asyncio.Task[Any]) -> str:
    """The innermost line of the user's own at which it is suspended."""
    place, step = "its start", getattr(program.get_coro(), "cr_await", None)
    while frame := getattr(step, "cr_frame", None):
        if not frame.f_globals.get("__name__", "").startswith(("asyncio.", "sparksim.")):
            place = f"{frame.f_code.co_filename}:{frame.f_lineno}"
        step = getattr(step, "cr_await", None)
    return place
