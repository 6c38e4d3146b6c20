"""The clock and the one queue that all of a simulation's inboxes feed."""

from collections import deque
from collections.abc import Callable, Iterator
from heapq import heappop, heappush
from itertools import chain
from typing import TYPE_CHECKING, Any, Self

from sparksim.actors.runtime.loop import VirtualLoop
from sparksim.actors.runtime.timers import Phase, Timer
from sparksim.messages import MILLISECOND, NEVER
from sparksim.support.errors import SimulationError
from sparksim.support.forking import Copier

if TYPE_CHECKING:
    from sparksim.actors.runtime.actor import Roll
    from sparksim.actors.runtime.gates import Inbox
    from sparksim.actors.runtime.refs import SimRef

# Called with the sender's address, the receiver's address and the message, as it is handed over.
Tap = Callable[[str, str, Any], None]
# A heap of timers, each behind what it sorts by: its time, its rank, and the order in which they were set.
_Agenda = list[tuple[int, int, int, Timer]]
# A heap of thousands is slow, as it does not fit in the processor's cache. So past this size, later timers are put by
# in a list for each span of time. A cancelled timer stands for the list in the heap, just ahead of all that is in it.
_SMALL_HEAP = 64
_SPAN = 100 * MILLISECOND
_new = object.__new__


class Dispatcher:
    """Delivers messages in order, and moves the clock only when none is left. Times are microseconds.

    With `every_tick`, periodic checks fire even when they can change nothing, as they do in Spark.
    """

    def __init__(self, *, every_tick: bool = False) -> None:
        self.now = 0
        self.every_tick = every_tick
        self.ready: deque[tuple[SimRef, Any]] = deque()
        # Calls that wait only for the handler in hand to return.
        self.deferred: deque[tuple[Callable[[Any], object], Any]] = deque()
        self.inboxes: dict[str, Inbox] = {}
        self.taps: list[Tap] = []
        self.loop = VirtualLoop(self, Phase.JOB)
        self.running = False
        # Somebody holds this simulation, and when they let go its actors leave pykka's registry.
        self.owned = False
        self.roll: Roll | None = None
        # Only a host's clock moves this one, so nobody may run ahead to a reply.
        self.follows_host = False
        # Periodic checks up to this (time, rank) have had their turn, and can no longer fire.
        self.checked: tuple[int, int] = (-1, 0)
        self._timers: _Agenda = []
        self._put_by: dict[int, _Agenda] = {}
        # Timers that fire if the clock passes them, but are no reason to move it.
        self._idle_timers: _Agenda = []
        self._timers_set = 0

    def __fork__(self, copy: Copier) -> Self:
        twin = copy.fields_of(self, but=("taps",))
        twin.taps = []
        copy.carry_over(self.taps, twin.taps.append)
        return twin

    def schedule(
        self, time: int, rank: int, callback: Callable[[Any], object], argument: Any = None, idle: bool = False
    ) -> Timer:
        timer = _new(Timer)  # its constructor would take twice as long
        timer.due, timer.callback, timer.argument = time, callback, argument
        self._timers_set += 1
        entry = time, rank, self._timers_set, timer
        if idle:
            heappush(self._idle_timers, entry)
        elif len(self._timers) < _SMALL_HEAP or (eve := time - time % _SPAN - 1) < self.now:
            heappush(self._timers, entry)
        elif eve in self._put_by:
            self._put_by[eve].append(entry)
        else:
            self._put_by[eve] = [entry]
            heappush(self._timers, (eve, rank, self._timers_set, Timer(eve, None)))
        return timer

    def callbacks_due(self) -> Iterator[Callable[[Any], object]]:
        return (timer.callback for *_, timer in self._all_timers() if timer.callback is not None)

    def one_off_timers(self) -> list[Timer]:
        """Those that are no periodic check, in the order in which they are due."""
        entries = sorted(self._all_timers())
        return [timer for _, rank, _, timer in entries if timer.callback and rank < Phase.SPECULATION]

    def next_due(self) -> int | None:
        """When something next happens, or None if nothing ever will."""
        if self.ready or self.deferred:
            return self.now
        agenda = self._next_agenda(clock_moves=False)
        return None if agenda is None else agenda[0][0]

    def peek(self) -> tuple[int, int] | None:
        """The time and rank of what is next, even if that is an idle timer. Messages come before every rank."""
        if self.ready or self.deferred:
            return self.now, Phase.JOIN - 1
        agenda = self._next_agenda(clock_moves=True)
        return None if agenda is None else agenda[0][:2]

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
        if not (self.ready or self.deferred):
            return False
        with self._playing():
            if self.deferred:
                callback, message = self.deferred.popleft()
                callback(message)
            else:
                ref, message = self.ready.popleft()
                ref.inbox.deliver(ref, message)
        return True

    def close(self) -> None:
        """Stops every actor and drops all that was still to happen."""
        if self.roll:
            self.roll.close()
        for inbox in list(self.inboxes.values()):
            inbox.close()
        self.loop.close()
        timers = self._timers, self._put_by, self._idle_timers
        for pending in (self.inboxes, self.ready, self.deferred, self.taps, *timers):
            pending.clear()

    def _playing(self) -> VirtualLoop:
        if self.running:
            raise SimulationError("the simulation is already running: inside it, await instead of blocking")
        return self.loop

    def _all_timers(self) -> Iterator[tuple[int, int, int, Timer]]:
        return chain(self._timers, *self._put_by.values())

    def _next_agenda(self, clock_moves: bool) -> _Agenda | None:
        """The heap with the next timer on top. An idle one counts only if something else moves the clock past it."""
        timers, idle = self._timers, self._idle_timers
        while timers and timers[0][3].callback is None:
            for entry in self._put_by.pop(heappop(timers)[0], ()):
                heappush(timers, entry)
        if timers and timers[0][0] < NEVER:
            return idle if idle and idle[0] < timers[0] else timers
        return idle if idle and clock_moves else None

    def _play(self, until: int | None, steps: int) -> bool:
        ready, deferred, taps = self.ready, self.deferred, self.taps
        limit = NEVER - 1 if until is None else until
        while True:
            while ready and not deferred:
                ref, message = ready.popleft()
                inbox = ref.inbox
                if inbox.held is not None or taps:
                    inbox.deliver(ref, message)
                    continue
                # Inbox.deliver, inlined: this line runs six times a task.
                inbox.busy = True
                try:
                    (inbox.handlers.get(type(message)) or inbox.handler_for(message))(message)
                except Exception as error:
                    inbox.fail(message, error)
                inbox.busy = False
            if deferred:
                callback, message = deferred.popleft()
                callback(message)
                continue
            if steps == 0:
                return False
            agenda = self._next_agenda(until is not None)
            if agenda is None or agenda[0][0] > limit:
                return True
            self.now, _, _, timer = heappop(agenda)
            steps -= 1
            assert timer.callback is not None
            timer.callback(timer.argument)
