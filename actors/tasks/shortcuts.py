"""Indexes that let offer rounds and speculation checks skip useless work. They decide nothing, and Spark has none."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from itertools import count, takewhile
from operator import attrgetter
from typing import TYPE_CHECKING

from sparksim import messages as m
from sparksim.actors.tasks.shuffling import LazyShuffle

if TYPE_CHECKING:
    from sparksim.actors.tasks.task_set_manager import TaskSetManager


class Needs:
    """What the schedulable task sets need to launch anything."""

    def __init__(self) -> None:
        # How many sets have each profile id, and each number of slots needed at once. That is 0 but for a barrier set.
        self.kinds: Counter[tuple[int, int]] = Counter()
        self.barriers = 0

    def count(self, manager: "TaskSetManager", change: int) -> None:
        kind = manager.profile.id, manager.num_tasks * manager.barrier
        self.barriers += change * manager.barrier
        self.kinds[kind] += change
        if not self.kinds[kind]:
            del self.kinds[kind]


class OfferFinder:
    """Finds executors in a large round without going through it. It is built again when the offers change."""

    def __init__(self) -> None:
        self._offers: Sequence[m.WorkerOffer] = ()
        self._indexes: dict[str, int] = {}

    def positions(self, order: LazyShuffle[m.WorkerOffer], executor_ids: Iterable[str]) -> list[int]:
        if order.items is not self._offers:
            self._offers = order.items
            self._indexes = dict(zip(map(attrgetter("executor_id"), order.items), count(), strict=False))
        return sorted(order.position_of(self._indexes[each]) for each in self._indexes.keys() & executor_ids)


class Refusals:
    """The task sets that refused all of a full round to wait for locality, and would do so again."""

    def __init__(self) -> None:
        self._offers: object = ()
        # When the wait of each runs out. A set is taken off when it changes, or works out its locality levels again.
        self.until: dict[TaskSetManager, int] = {}

    def begin_round(self, offers: object, now: int) -> int:
        """Forgets them all if the offers differ, or a wait is over. Returns when the next wait will be over."""
        first = min(self.until.values(), default=m.NEVER)
        if offers is self._offers and first > now:
            return first
        self._offers = offers
        self.until.clear()
        return m.NEVER


class FailedHosts:
    """For each host, the task sets that have had a counted failure there."""

    def __init__(self) -> None:
        self._task_sets: dict[str, set[TaskSetManager]] = {}

    def add(self, host: str, manager: "TaskSetManager") -> None:
        self._task_sets.setdefault(host, set()).add(manager)

    def forget(self, hosts: Iterable[str], manager: "TaskSetManager") -> None:
        for host in hosts:
            self._task_sets[host].discard(manager)

    def failed_on_all(self, hosts: Iterable[str], among: Set["TaskSetManager"]) -> Set["TaskSetManager"]:
        for host in hosts:
            if not (among := among & self._task_sets.get(host, frozenset())):
                break
        return among


class Watchlist:
    """The running copies that a speculation check must look at: not those of tasks that are done or have a second."""

    def __init__(self, running: dict[int, m.LaunchTask]) -> None:
        self._running = running
        self.start_over()

    def start_over(self) -> None:
        self._watched: dict[int, None] = {}
        self._dropped: list[int] = []
        self._newest = -1

    def drop(self, task: m.LaunchTask) -> None:
        self._dropped.append(task.task_id)

    def oldest_first(self) -> Iterator[m.LaunchTask]:
        while self._dropped:
            del self._watched[self._dropped.pop()]
        if launched := list(takewhile(self._newest.__lt__, reversed(self._running))):
            self._newest = launched[0]
            self._watched |= dict.fromkeys(reversed(launched))
        for task_id in self._watched:
            if task := self._running.get(task_id):
                yield task
            else:
                self._dropped.append(task_id)
