"""The offers of the round in progress, and the slots that each still has free."""

from collections.abc import Iterable, Sequence
from itertools import accumulate

from sparksim import messages as m
from sparksim.actors.runtime import Environment
from sparksim.actors.tasks.executors import KnownExecutor, KnownExecutors
from sparksim.policies import ResourceProfile
from sparksim.policies.resources import Room


class OfferedSlots:
    """Most rounds need only a few of their offers, so an offer is counted when it is first seen."""

    def __init__(self, env: Environment, executors: KnownExecutors) -> None:
        self._executors = executors
        self._profiles = env.profiles
        self._offers: Sequence[m.WorkerOffer] = ()
        # In a round of several offers, the executors seen so far, by their position in it.
        self._seen: dict[int, KnownExecutor] = {}
        # The slots that each has free for tasks of `_profile`, and their sum. That is 0 only if the unseen have none.
        self._profile = env.profiles.default
        self._slots: dict[KnownExecutor, int] = {}
        self._free = 0
        # Only with profiles or GPUs: the cores and resources that each has left.
        self._rooms: dict[KnownExecutor, Room] = {}

    def _open(self, offers: Sequence[m.WorkerOffer]) -> None:
        self._offers = offers
        if len(offers) == 1 and self._profiles.are_plain:
            (offer,) = offers
            free = self._free = offer.cores // self._profile.task_cpus
            self._slots = {self._executors.by_id[offer.executor_id]: free}
        else:
            self._seen, self._slots, self._rooms, self._free = {}, {}, {}, 0
            if offers:
                self._see(0)
                self._has_slots(1)

    def _see(self, position: int) -> KnownExecutor:
        if (executor := self._seen.get(position)) is None:
            offer = self._offers[position]
            executor = self._seen[position] = self._executors.by_id[offer.executor_id]
            if self._profiles.are_plain:
                slots = self._profile.slots_by_cores(offer.cores)
            else:
                self._rooms[executor] = Room(offer.profile, offer.cores, offer.resources)
                slots = self._rooms[executor].slots(self._profile)
            self._slots[executor] = slots
            self._free += slots
        return executor

    def _offered(self) -> Iterable[KnownExecutor]:
        """The round's executors, in its order."""
        return self._slots if len(self._offers) == 1 else map(self._see, range(len(self._offers)))

    def _count_slots_for(self, profile: ResourceProfile) -> None:
        if profile is not self._profile:
            self._profile = profile
            self._slots = {executor: room.slots(profile) for executor, room in self._rooms.items()}
            self._free = sum(self._slots.values())
            self._has_slots(1)

    def _take_slot(self, executor: KnownExecutor, profile: ResourceProfile) -> m.Resources:
        self._slots[executor] -= 1
        self._free -= 1
        return self._rooms[executor].take(profile) if self._rooms else ()

    def _give_back(self, executor: KnownExecutor, profile: ResourceProfile, resources: m.Resources) -> None:
        self._slots[executor] += 1
        self._free += 1
        if self._rooms:
            self._rooms[executor].give_back(profile, resources)

    def _has_slots(self, count: int) -> bool:
        if self._free < count and len(self._slots) < len(self._offers):
            return any(self._free >= count for _ in self._offered())
        return self._free >= count

    def _has_slot(self, profile: ResourceProfile) -> bool:
        if profile is self._profile or not self._rooms:
            return self._free > 0
        return any(self._rooms[each].slots(profile) for each in self._offered())

    def _fits_barrier(self, profile: ResourceProfile, tasks: int) -> bool:
        """Whether Spark counts enough free slots for a barrier set (BAR-3, RES-6)."""
        if not self._rooms:
            return self._has_slots(tasks)
        rooms = map(self._rooms.__getitem__, self._offered())
        slots = (profile.barrier_slots(room.cores, room.resources) for room in rooms if profile.suits(room.profile))
        return any(total >= tasks for total in accumulate(slots))

    def _by_executor(self, launches: list[m.LaunchTask]) -> list[m.LaunchTask]:
        positions = {executor.id: position for position, executor in self._seen.items()}
        launches.sort(key=lambda task: positions[task.executor_id])
        return launches
