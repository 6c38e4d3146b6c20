"""What a user's policies need of an offer round: a placement policy's turns, and a check on an ordering's answer."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from itertools import filterfalse
from typing import TYPE_CHECKING, NoReturn, cast

from sparksim import messages as m
from sparksim.actors.runtime import Environment
from sparksim.actors.tasks.executors import KnownExecutor, KnownExecutors
from sparksim.actors.tasks.health import Health
from sparksim.actors.tasks.quota import Quota
from sparksim.actors.tasks.slots import OfferedSlots
from sparksim.actors.tasks.task_set_manager import TaskSetManager
from sparksim.policies import PolicyError, ResourceProfile

if TYPE_CHECKING:
    from sparksim.actors.placement.placer import Placer


class Steering(OfferedSlots, ABC):
    def __init__(self, env: Environment, executors: KnownExecutors, health: Health) -> None:
        super().__init__(env, executors)
        self._env = env
        self._clock = env.dispatcher
        self._health = health
        self._ordering = env.policies.ordering
        # The task sets whose place in the order, or whose having a task to launch, may have changed since the last
        # round.
        self.changed: dict[TaskSetManager, None] = {}
        self._schedulable: set[TaskSetManager] = set()
        # The task sets in which the next speculation check may find a slow task.
        self.started: set[TaskSetManager] = set()
        self.first_task_id = self.next_task_id = 0
        self.launches: list[m.LaunchTask] = []
        # Only with a placement policy: the Placer, which hands out the turns, and its limits on the current turn.
        self.placer: Placer | None = None
        self._quota: Quota | None = None
        # The task sets that the ordering listed for the Placer, which may have given them no turn.
        self._listed: list[TaskSetManager] = []

    @abstractmethod
    def _take_turn(self, manager: TaskSetManager, full: bool) -> None: ...

    def _refuse(self, answer: object, why: str = "which is not waiting") -> NoReturn:
        raise PolicyError(f"{type(self._ordering).__name__}.order returned {answer!r}, {why}")

    def _leave_turns_to(self, placer: "Placer", task_sets: Iterable[object], full: bool) -> None:
        if not hasattr(task_sets, "__iter__"):
            self._refuse(task_sets, "not task sets")
        if len(self._slots) < len(self._offers):  # a policy sees every offer
            self._offers = list(self._offers)
            list(self._offered())
        self._listed = cast(list[TaskSetManager], list(task_sets))
        if not self._schedulable.issuperset(self._listed):
            self._refuse(next(filterfalse(self._schedulable.__contains__, self._listed)))
        placer.run(self._listed, full)

    @property
    def has_room(self) -> bool:
        return bool(self._free or self._rooms)

    def free_slots(self) -> dict[KnownExecutor, int]:
        """The executors with a slot left in this round, each with the most tasks of any profile that it could take."""
        slots = {each: max(map(room.slots, self._profiles)) for each, room in self._rooms.items()} or self._slots
        return {executor: free for executor, free in slots.items() if free}

    def slots_on(self, executor: KnownExecutor, profile: ResourceProfile) -> int:
        return self._rooms[executor].slots(profile) if executor in self._rooms else self._slots.get(executor, 0)

    def could_launch(self, manager: TaskSetManager) -> bool:
        """Whether a turn would launch something, were the set to wait for no locality."""
        profile, queue = manager.profile, manager.queue
        if manager.zombie or (manager.barrier and not self._fits_barrier(profile, manager.num_tasks)):
            return False
        if not self._health.has_failures and queue.any_waiting():
            return self._has_slot(profile)
        return any(self.slots_on(executor, profile) and queue.has_task_for(executor) for executor in self._slots)

    def take_turn_within(self, quota: Quota | None, manager: TaskSetManager, full: bool) -> None:
        """A turn within a placement policy's limits.

        If they rule out the round's only offer, the turn is skipped, unless it might find that the set is excluded
        everywhere (EXC-5).
        """
        ruled_out = quota is not None and len(self._offers) == 1 and not quota.admits(self._offers[0].executor_id)
        if (not ruled_out or self._health.enabled) and manager.schedulable:
            self._quota = quota
            self._take_turn(manager, full)
            self._quota = None

    def launch_chosen(self, manager: TaskSetManager, index: int, executor: KnownExecutor) -> None:
        """Launches the task that a placement policy names, on the executor that it names."""
        if self._rooms:
            self._count_slots_for(manager.profile)
        resources = self._take_slot(executor, manager.profile)
        self.launches.append(
            manager.launch(manager.queue.pick(index, executor), executor, self.next_task_id, resources)
        )
        self.next_task_id += 1
        self.changed[manager] = None
        self.started.add(manager)
        self._health.launched_something(manager)

    def repeat(self, full: bool) -> m.RepeatOffers:
        """The message that asks the backend to offer this round's executors again."""
        return m.RepeatOffers(executor_ids=tuple([executor.id for executor in self._slots]), full=full)
