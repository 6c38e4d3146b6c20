"""A task set's pending lists (TSM-3, TSM-4).

Each is a stack of task indexes, and a task is on one for every place that it prefers. Launching it takes it off only
one of them. The other entries are dropped when a later search meets them.
"""

from collections.abc import Callable, Iterable, Sequence
from heapq import heappop, heappush
from itertools import compress

from sparksim.actors.tasks.executors import KnownExecutors
from sparksim.messages import Locations


class KeyedStacks:
    """A stack per executor, host or rack."""

    __slots__ = ("_keys", "stacks")

    def __init__(self) -> None:
        self.stacks: dict[str, list[int]] = {}
        self._keys: list[str] = []

    def push(self, key: str, index: int) -> None:
        if key in self.stacks:
            self.stacks[key].append(index)
        else:
            self.stacks[key] = [index]
            heappush(self._keys, key)

    def in_use(self) -> Iterable[str]:
        return compress(self.stacks, self.stacks.values())

    def any_waiting(self, copies: list[int], done: bytearray) -> bool:
        """Whether any task waits here. As in Spark, looking drops the running and done ones that it meets (LOC-4)."""
        keys = self._keys
        while keys:
            stack = self.stacks[keys[0]]
            while stack:
                if copies[stack[-1]] == 0 and not done[stack[-1]]:
                    return True
                stack.pop()
            del self.stacks[heappop(keys)]
        return False


class PendingTasks:
    def __init__(self, executors: KnownExecutors, rack_of: Callable[[str], str | None]) -> None:
        self._executors = executors
        self._rack_of = rack_of
        self.for_executor = KeyedStacks()
        self.for_host = KeyedStacks()
        self.for_rack = KeyedStacks()
        self.no_prefs: list[int] = []
        self.all: list[int] = []

    def fill(self, locations: Sequence[Locations]) -> None:
        """Queues a new task set, so that index 0 is on top. Spark then builds the rack lists host by host."""
        for index in reversed(range(len(locations))):
            self.add(index, locations[index], with_racks=False)
        for host, stack in sorted(self.for_host.stacks.items()):
            if (rack := self._rack_of(host)) is not None:
                for index in stack:
                    self.for_rack.push(rack, index)

    def add(self, index: int, locations: Locations, *, with_racks: bool = True) -> None:
        for host, executor_id, hdfs_cached in locations:
            if executor_id is not None:
                self.for_executor.push(executor_id, index)
            elif hdfs_cached:
                for executor_id in self._executors.alive_on_host(host):
                    self.for_executor.push(executor_id, index)
            self.for_host.push(host, index)
            if with_racks and (rack := self._rack_of(host)) is not None:
                self.for_rack.push(rack, index)
        if not locations:
            self.no_prefs.append(index)
        self.all.append(index)
