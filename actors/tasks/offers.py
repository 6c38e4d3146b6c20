"""Spark's `resourceOffers`: the offer round, in which the task sets take turns at the free slots (OFF-2 to OFF-6).

This file has the rules. The base classes count the slots (slots.py), serve a user's placement policy (steering.py), and
leave out work that could launch nothing (skipping.py). Read `take_turns` as "`_take_turn` for each task set in order",
and `_worth_asking` as "each executor with a free slot".
"""

from collections.abc import Sequence

from sparksim import messages as m
from sparksim.actors.runtime import Environment
from sparksim.actors.tasks.delay import ANY, NO_PREF
from sparksim.actors.tasks.executors import KnownExecutor, KnownExecutors
from sparksim.actors.tasks.health import Health
from sparksim.actors.tasks.shuffling import shuffled
from sparksim.actors.tasks.skipping import Skipping
from sparksim.actors.tasks.task_queue import Choice
from sparksim.actors.tasks.task_set_manager import TaskSetManager

# A barrier task, with the executor and the resources that it would take.
_Placement = tuple[Choice, KnownExecutor, m.Resources]


class OfferRounds(Skipping):
    def __init__(self, env: Environment, executors: KnownExecutors, health: Health) -> None:
        super().__init__(env, executors, health)
        self.legacy_reset = env.policies.locality.legacy_reset
        # Rounds since the last launch in which a barrier set was placed only in part.
        self.partial_placements = 0

    def run(self, offers: Sequence[m.WorkerOffer], full: bool, new_executor: bool) -> list[m.LaunchTask]:
        """Gives each waiting task set a turn, in an order fixed for the round, and returns the launches (OFF-3)."""
        task_sets = self._sorted_task_sets(offers, full)
        if not self._schedulable and self.placer is None:
            return []
        if new_executor:
            for manager in self._schedulable:
                manager.recompute_locality()
        if len(offers) > 1:
            offers = self.shuffle_offers(offers)
        self._open(offers)
        launches = self.launches = []
        if self.placer is None:
            self.take_turns(task_sets, full)
        else:
            self._leave_turns_to(self.placer, task_sets, full)
        if launches:
            self.partial_placements = 0
        return self._by_executor(launches) if len(offers) > 1 else launches  # sent executor by executor (OFF-6)

    def shuffle_offers(self, offers: Sequence[m.WorkerOffer]) -> Sequence[m.WorkerOffer]:
        """Spreads tasks over executors. The order is seeded by progress, so idle rounds can be left out (OFF-2)."""
        launched = self.next_task_id - self.first_task_id
        offers = shuffled(offers, self._env.random("offers", launched, self.partial_placements))
        if not self.partial_placements and (first := self._env.offer_order.get(launched)):
            return sorted(offers, key=lambda offer: (*first, offer.executor_id).index(offer.executor_id))
        return offers

    def _take_turn(self, manager: TaskSetManager, full: bool) -> None:
        """The set takes all that it can, best locality first, one task per executor in each pass (OFF-4, OFF-5)."""
        if self._rooms:
            self._count_slots_for(manager.profile)
        # A barrier set needs all its slots at once, and none is held for it (BAR-3).
        if manager.barrier and not self._fits_barrier(manager.profile, manager.num_tasks):
            self._report(manager, "barrier_slots")
            return
        queue, delay, quota, now = manager.queue, manager.delay, self._quota, self._clock.now
        worst = quota.locality if quota else None  # a placement policy's choice, in place of the wait
        self.changed[manager] = None
        placements: list[_Placement] = []
        best: m.TaskLocality | None = None
        rejected = False

        for cap in delay.levels:
            progress = True
            while self._free and progress:
                progress = False
                for executor in self._worth_asking(queue):
                    if queue.excludelist and queue.excludelist.excludes_set(executor.id, executor.host):
                        continue
                    allowed = cap if cap is NO_PREF else min(cap, delay.allowed(now) if worst is None else worst)
                    if (choice := queue.dequeue(executor, allowed)) is None:
                        rejected = rejected or (cap is ANY and manager.schedulable)
                        self._refused_at = allowed
                        continue
                    progress = True
                    resources = self._take_slot(executor, manager.profile)
                    if quota:
                        quota.take(executor.id)
                    if best is None or choice.locality < best:
                        best = choice.locality
                    if self.legacy_reset and cap is not NO_PREF:  # every launch restarts the wait (LOC-6)
                        delay.reset(choice.locality, now)
                    if manager.barrier:
                        queue.placed.add(choice.index)
                        placements.append((choice, executor, resources))
                    else:
                        self.launches.append(manager.launch(choice, executor, self.next_task_id, resources))
                        self.next_task_id += 1

        if best is not None:
            self.started.add(manager)
        if rejected:  # a set that refuses slots must not restart its wait, or they could idle for ever (LOC-5)
            delay.clean = False
        elif best is not None and (full or delay.clean) and not self.legacy_reset:
            delay.reset(best, now)
            delay.clean = True
        if self._health.enabled:
            if best is None:
                self._health.launched_nothing(manager, self._offers, self._schedulable)
            else:
                self._health.launched_something(manager)
        if placements:
            self._launch_barrier(manager, sorted(placements, key=lambda placement: placement[0]))
        if self._free:
            self._note_wait(manager, placed=bool(placements), rejected=rejected)

    def _launch_barrier(self, manager: TaskSetManager, placements: list[_Placement]) -> None:
        """Launches the barrier tasks if every one has a place, and otherwise gives their slots back (BAR-4)."""
        manager.queue.placed.clear()
        if len(placements) == manager.num_tasks:
            for choice, executor, resources in placements:
                self.launches.append(manager.launch(choice, executor, self.next_task_id, resources))
                self.next_task_id += 1
            return
        self.partial_placements += 1
        for choice, executor, resources in placements:
            self._give_back(executor, manager.profile, resources)
            manager.queue.add(choice.index)
        if self.legacy_reset:
            manager.abort(f"only {len(placements)} of the {manager.num_tasks} tasks of a barrier stage found a place")
