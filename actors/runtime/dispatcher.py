"""The clock and the one queue that all of a simulation's inboxes feed."""

from collections import deque
from collections.abc import Callable
from enum import IntEnum
from heapq import heappop, heappush
from itertools import count
from typing import TYPE_CHECKING, Any

from sparksim.actors.runtime.loop import VirtualLoop
from sparksim.messages import NEVER
from sparksim.support.errors import SimulationError

if TYPE_CHECKING:
    from sparksim.actors.runtime.links import Inbox, Link

# [time, rank, sequence number, callback, argument]. A cancelled timer has no callback.
Timer = list[Any]
# Called with the sender's address, the receiver's address and the message, as it is handed over.
Tap = Callable[[str, str, Any], None]

_SPACING = 10**8


class Phase(IntEnum):
    """The order of things due in one instant. A rank is a phase plus a position within it."""

    JOIN = 0
    TASK_END = 1 * _SPACING  # and messages that were delayed
    FAULT = 2 * _SPACING
    JOB = 3 * _SPACING
    TIMER = 4 * _SPACING
    SPECULATION = 5 * _SPACING
    REVIVE = 6 * _SPACING
    HEARTBEAT = 7 * _SPACING
    DECOMMISSION = 8 * _SPACING
    EXPIRY = 9 * _SPACING
    ALLOCATION = 10 * _SPACING


class Dispatcher:
    """Delivers messages in order, and moves the clock only when none is left. Times are microseconds.

    With `every_tick`, periodic checks fire even when they can change nothing, as they do in Spark.
    """

    def __init__(self, *, every_tick: bool = False) -> None:
        self.now = 0
        self.every_tick = every_tick
        self.ready: deque[tuple[Link, Any]] = deque()
        self.inboxes: dict[str, Inbox] = {}
        self.taps: list[Tap] = []
        self.loop = VirtualLoop(self, Phase.JOB)
        self.running = False
        # Somebody holds this simulation, and when they let go its actors leave pykka's registry.
        self.owned = False
        # The last (time, rank) at which periodic checks are past.
        self.checked: tuple[int, int] = (-1, 0)
        self._timers: list[Timer] = []
        # Timers that fire if the clock passes them, but are no reason to move it.
        self._idle_timers: list[Timer] = []
        self._sequence = count()

    def schedule(self, time: int, rank: int, callback: Callable[[Any], object], argument: Any = None) -> Timer:
        timer = [time, rank, next(self._sequence), callback, argument]
        heappush(self._timers, timer)
        return timer

    def schedule_idle(self, time: int, rank: int, callback: Callable[[Any], object]) -> Timer:
        timer = [time, rank, next(self._sequence), callback, None]
        heappush(self._idle_timers, timer)
        return timer

    @staticmethod
    def cancel(timer: Timer) -> None:
        timer[3] = timer[4] = None

    def next_due(self) -> int | None:
        """When something next happens, or None if nothing ever will."""
        if self.ready:
            return self.now
        timers = self._timers
        while timers and timers[0][3] is None:
            heappop(timers)
        if not timers or timers[0][0] >= NEVER:
            return None
        due: int = min(timers[0][0], self._idle_timers[0][0]) if self._idle_timers else timers[0][0]
        return due

    def run(self, until: int | None = None, *, steps: int = -1) -> None:
        """Plays all that is due up to and including `until`, and sets the clock there. With none, plays everything.

        `steps` stops it early, once that many timers have played out.
        """
        if until is not None and until < self.now:
            raise SimulationError(f"time cannot go back from {self.now / 1e6:g}s to {until / 1e6:g}s")
        with self._playing():
            if self._play(until, steps) and until is not None:
                self.now = until
                self.checked = (until, NEVER)

    def deliver_one(self) -> bool:
        """Delivers the next message that is due now, if there is one."""
        if not self.ready:
            return False
        with self._playing():
            link, message = self.ready.popleft()
            link.inbox.deliver(link, message)
        return True

    def close(self) -> None:
        """Stops every actor and drops all that was still to happen."""
        for inbox in list(self.inboxes.values()):
            inbox.close()
        self.loop.close()
        for pending in (self.inboxes, self.ready, self.taps, self._timers, self._idle_timers):
            pending.clear()

    def _playing(self) -> VirtualLoop:
        if self.running:
            raise SimulationError("the simulation is already running: inside it, await instead of blocking")
        return self.loop

    def _play(self, until: int | None, steps: int) -> bool:
        ready, timers, idle, taps = self.ready, self._timers, self._idle_timers, self.taps
        take = ready.popleft
        limit = NEVER - 1 if until is None else until
        while True:
            while ready:
                link, message = take()
                inbox = link.inbox
                if inbox.held is not None or taps:
                    inbox.deliver(link, message)
                    continue
                # Inbox.deliver, inlined: this line runs six times a task.
                inbox.busy = True
                try:
                    inbox.handlers[type(message)](message)
                except Exception as error:
                    inbox.fail(message, error)
                inbox.busy = False
            if steps == 0:
                return False
            while timers and timers[0][3] is None:
                heappop(timers)
            source = (
                idle
                if idle and (idle[0] < timers[0] if timers and timers[0][0] < NEVER else until is not None)
                else timers
            )
            if not source or source[0][0] > limit:
                return True
            time, _, _, callback, argument = heappop(source)
            if callback is not None:
                self.now = time
                steps -= 1
                callback(argument)
