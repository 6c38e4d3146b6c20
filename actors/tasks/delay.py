"""Delay scheduling: how far from its data a task set will go just now (LOC-2, LOC-4, LOC-5, LOC-7)."""

from bisect import bisect_left
from collections.abc import Callable

from sparksim.actors.tasks.executors import KnownExecutors
from sparksim.actors.tasks.pending import PendingTasks
from sparksim.messages import NEVER, TaskLocality

PROCESS_LOCAL, NODE_LOCAL, NO_PREF, RACK_LOCAL, ANY = _LEVELS = tuple(TaskLocality)


class DelayScheduling:
    """A task set holds out for slots near its data, and settles for one level worse each time a wait runs out.

    `levels` lists the localities that it could get, best first. `_position` is the one that it has come to, and
    `_timer` is when the wait there began.
    """

    def __init__(
        self,
        pending: PendingTasks,
        copies: list[int],
        done: bytearray,
        executors: KnownExecutors,
        wait: Callable[[TaskLocality], int],
        now: int,
    ) -> None:
        self._pending = pending
        self._copies = copies
        self._done = done
        self._executors = executors
        self._wait = wait
        self._stacks = {PROCESS_LOCAL: pending.for_executor, NODE_LOCAL: pending.for_host, RACK_LOCAL: pending.for_rack}
        self._compute_levels()
        self._position = 0
        self._timer = now
        # No offer has been rejected since the last reset. If one has, only a full round may reset the wait (LOC-5).
        self.clean = True

    @property
    def level(self) -> TaskLocality:
        return self.levels[self._position]

    @property
    def deadline(self) -> int:
        """When the wait at the current level runs out."""
        return NEVER if self.level is ANY else self._timer + self._waits[self._position]

    def allowed(self, now: int) -> TaskLocality:
        """The worst locality allowed now, after dropping each level with no waiting task or no wait left (LOC-4)."""
        while (level := self.levels[self._position]) is not ANY:
            if not (
                self._pending.no_prefs
                if level is NO_PREF
                else self._stacks[level].any_waiting(self._copies, self._done)
            ):
                self._timer = now
            elif now - self._timer >= self._waits[self._position]:
                self._timer += self._waits[self._position]
            else:
                break
            self._position += 1
        return level

    def reset(self, launched: TaskLocality, now: int) -> None:
        """Goes back to the level at which a task has launched, and starts the wait again."""
        self._timer = now
        self._position = bisect_left(self.levels, launched)

    def recompute(self) -> None:
        """Works the levels out again as executors come and go, and moves to a better one that is new (LOC-7)."""
        old_levels, old_position = self.levels, self._position
        self._compute_levels()
        self._position = bisect_left(self.levels, old_levels[old_position])
        if self._position > old_position:
            self._position = next(i for i, level in enumerate(self.levels) if level not in old_levels)

    def _compute_levels(self) -> None:
        """Keeps only ANY and the levels that live executors can satisfy, so that no wait is in vain (LOC-2)."""
        pending, executors = self._pending, self._executors
        valid = (
            any(map(executors.is_alive, pending.for_executor.stacks)),
            any(map(executors.host_is_alive, pending.for_host.stacks)),
            bool(pending.no_prefs),
            any(map(executors.rack_is_alive, pending.for_rack.stacks)),
            True,
        )
        self.levels = [level for level in _LEVELS if valid[level]]
        self._waits = [self._wait(level) for level in self.levels]
