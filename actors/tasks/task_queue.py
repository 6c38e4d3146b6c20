"""Choosing a task set's next task for an offer (TSM-5, LOC-3)."""

from dataclasses import dataclass
from itertools import chain

from sparksim.actors.runtime import Environment
from sparksim.actors.tasks.delay import ANY, NO_PREF, NODE_LOCAL, PROCESS_LOCAL, RACK_LOCAL
from sparksim.actors.tasks.executors import KnownExecutor, KnownExecutors
from sparksim.actors.tasks.pending import PendingTasks
from sparksim.actors.tasks.task_info import TaskInfo
from sparksim.messages import Locations, TaskLocality, TaskSet
from sparksim.policies.exclusion import TaskSetExcludelist


@dataclass(order=True, slots=True)
class Choice:
    """The task that is to get an offer."""

    index: int
    locality: TaskLocality
    speculative: bool


class TaskQueue:
    """What is known per index (TSM-2), and the lists in which indexes wait."""

    def __init__(
        self, env: Environment, task_set: TaskSet, executors: KnownExecutors, excludelist: TaskSetExcludelist | None
    ) -> None:
        size = len(task_set.partitions)
        self._locations = task_set.locations
        self._rack_of = env.rack_of
        self._executors = executors
        self.excludelist = excludelist
        # By index: whether the task is done, and its count of copies. These are Spark's `successful` and
        # `copiesRunning`, and as there a copy that succeeds stays counted.
        self.done = bytearray(size)
        self.copies = [0] * size
        self.last_launch: list[TaskInfo | None] = [None] * size
        self.regular = PendingTasks(executors, env.rack_of)
        self.speculative = PendingTasks(executors, env.rack_of)
        # The slow tasks that wait for a speculative copy.
        self.marked: set[int] = set()
        # The barrier tasks that have a slot in this round, and launch only if all the others get one too (BAR-4).
        self.placed: set[int] = set()
        # Only a cache for `any_waiting`: a task that was waiting at the last look, or None if there was none.
        self._witness: int | None = 0
        if self._locations:
            self.regular.fill(self._locations)
        else:
            self.regular.all = list(reversed(range(size)))
            self.regular.no_prefs = self.regular.all.copy()

    @property
    def is_spent(self) -> bool:
        """Whether `dequeue` has nothing to look at, whichever executor it is asked about."""
        return not (self.regular.no_prefs or self.regular.all or self.marked or self._locations)

    def is_picky(self, allowed: TaskLocality) -> bool:
        """Whether `dequeue` might find a task for another executor, when it has just found none for one."""
        if self._locations:
            return bool(self.marked or (self.excludelist and self.excludelist.failures) or self.any_waiting())
        # All executors are served from the same lists, so another can only take what this one had to leave there.
        return any(pending.no_prefs or (allowed is ANY and pending.all) for pending in self._lists)

    @property
    def is_all_near(self) -> bool:
        """Whether `dequeue` has nothing to look at, at any level, for an executor that is not near."""
        return not any(pending.all or pending.no_prefs or any(pending.for_rack.in_use()) for pending in self._lists)

    @property
    def _lists(self) -> tuple[PendingTasks, ...]:
        return (self.regular, self.speculative) if self.marked else (self.regular,)

    def is_near(self, executor: KnownExecutor) -> bool:
        """Whether `dequeue` might find it a task at NODE_LOCAL or better."""
        if executor.host in self.regular.for_host.stacks or executor.id in self.regular.for_executor.stacks:
            return True
        copies = self.speculative
        return executor.host in copies.for_host.stacks or executor.id in copies.for_executor.stacks

    def near_executors(self) -> set[str]:
        """The ids of the executors that are near, but for some that `dequeue` would have nothing to look at for."""
        near: set[str] = set()
        for pending in self._lists:
            near.update(pending.for_executor.in_use())
            for host in pending.for_host.in_use():
                near.update(self._executors.by_host.get(host, ()))
        return near

    def locations_of(self, index: int) -> Locations:
        return self._locations[index] if self._locations else ()

    def add(self, index: int) -> None:
        self.regular.add(index, self.locations_of(index))
        if self._witness is None:
            self._witness = index

    def mark(self, index: int) -> None:
        """Queues a slow task for one speculative copy (SPEC-5)."""
        self.speculative.add(index, self.locations_of(index))
        for host in {place.host for place in self.locations_of(index) if self.ran_on_host(index, place.host)}:
            self.speculative.for_host.stacks[host].pop()  # no copy may run there, so nothing would ever take it off
        self.marked.add(index)

    def is_waiting(self, index: int) -> bool:
        return self.copies[index] == 0 and not self.done[index]

    def any_waiting(self) -> bool:
        """Whether a task waits for a regular copy. It leaves the lists as they are, so asking changes no decision."""
        if (witness := self._witness) is not None and (self.copies[witness] or self.done[witness]):
            self._witness = next(filter(self.is_waiting, self.regular.all), None)
        return self._witness is not None

    def has_task(self) -> bool:
        """Whether a task waits, or a speculative copy of one that is not done."""
        return self.any_waiting() or (bool(self.marked) and not all(map(self.done.__getitem__, self.marked)))

    def has_task_for(self, executor: KnownExecutor) -> bool:
        """Whether `dequeue` would find this executor a task at level ANY. It leaves the lists as they are."""
        waiting = filter(self.is_waiting, self.regular.all) if self.any_waiting() else ()
        copies = (
            index
            for index in self.marked
            if not self.done[index] and self.copies[index] == 1 and not self.ran_on_host(index, executor.host)
        )
        return not all(self.excludes(index, executor) for index in chain(waiting, copies))

    def excludes(self, index: int, executor: KnownExecutor) -> bool:
        rules, where = self.excludelist, (executor.id, executor.host)
        return rules is not None and (rules.excludes_set(*where) or rules.excludes_task(index, *where))

    def locality_on(self, index: int, executor: KnownExecutor) -> TaskLocality:
        """The locality that `dequeue` would give this task on this executor."""
        places = self.locations_of(index)
        here = [place for place in places if place.host == executor.host]
        if not places or any(place.executor_id == executor.id or place.hdfs_cached for place in here):
            return PROCESS_LOCAL
        if here:
            return NODE_LOCAL
        in_rack = executor.rack and any(self._rack_of(place.host) == executor.rack for place in places)
        return RACK_LOCAL if in_rack else ANY

    def pick(self, index: int, executor: KnownExecutor) -> Choice:
        """Takes the task that a placement policy names. Its entries linger in the lists like any others."""
        if speculative := not self.is_waiting(index):
            self.marked.discard(index)
        return Choice(index, self.locality_on(index, executor), speculative)

    def dequeue(self, executor: KnownExecutor, allowed: TaskLocality) -> Choice | None:
        """The task nearest to this executor, within the allowed level; speculative copies come last (LOC-3)."""
        choice = self._dequeue_from(self.regular, executor, allowed, False)
        if choice is None and self.marked and (choice := self._dequeue_from(self.speculative, executor, allowed, True)):
            self.marked.discard(choice.index)
        return choice

    def _dequeue_from(
        self, pending: PendingTasks, executor: KnownExecutor, allowed: TaskLocality, speculative: bool
    ) -> Choice | None:
        if self._locations:
            stack = pending.for_executor.stacks.get(executor.id)
            if stack and (index := self._take(stack, executor, speculative)) is not None:
                return Choice(index, PROCESS_LOCAL, speculative)
            stack = pending.for_host.stacks.get(executor.host) if allowed >= NODE_LOCAL else None
            if stack and (index := self._take(stack, executor, speculative)) is not None:
                return Choice(index, NODE_LOCAL, speculative)
        if allowed < NO_PREF:
            return None
        if pending.no_prefs and (index := self._take(pending.no_prefs, executor, speculative)) is not None:
            return Choice(index, PROCESS_LOCAL, speculative)  # Spark's label for a task with no preference
        stack = pending.for_rack.stacks.get(executor.rack) if executor.rack and allowed >= RACK_LOCAL else None
        if stack and (index := self._take(stack, executor, speculative)) is not None:
            return Choice(index, RACK_LOCAL, speculative)
        if allowed is ANY and (index := self._take(pending.all, executor, speculative)) is not None:
            return Choice(index, ANY, speculative)
        return None

    def _take(self, stack: list[int], executor: KnownExecutor, speculative: bool) -> int | None:
        """Pops the top task that may run here, and drops the done or running ones that it meets on the way (TSM-5)."""
        excludelist, position = self.excludelist, len(stack)
        while position:
            position -= 1
            index = stack[position]
            if excludelist is not None and excludelist.excludes_task(index, executor.id, executor.host):
                continue
            if speculative and self.ran_on_host(index, executor.host):
                continue
            del stack[position]
            if not self.done[index]:
                copies = self.copies[index]
                if (copies == 0 and index not in self.placed) or (speculative and copies == 1):
                    return index
        return None

    def ran_on_host(self, index: int, host: str) -> bool:
        last = self.last_launch[index]
        return last is not None and any(launch.host == host for launch in last.and_earlier())
