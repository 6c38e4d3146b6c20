"""Leaving out the rounds, turns and offers that could launch nothing. It decides nothing, and Spark has none of it."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import chain, filterfalse

from sparksim import messages as m
from sparksim.actors.runtime import Environment
from sparksim.actors.tasks.declines import report_idle_slots
from sparksim.actors.tasks.delay import NO_PREF
from sparksim.actors.tasks.executors import KnownExecutor, KnownExecutors
from sparksim.actors.tasks.health import Health
from sparksim.actors.tasks.shortcuts import Needs, OfferFinder, Refusals
from sparksim.actors.tasks.shuffling import LazyShuffle
from sparksim.actors.tasks.steering import Steering
from sparksim.actors.tasks.task_queue import TaskQueue
from sparksim.actors.tasks.task_set_manager import TaskSetManager


class Skipping(Steering):
    def __init__(self, env: Environment, executors: KnownExecutors, health: Health) -> None:
        super().__init__(env, executors, health)
        # When the first locality wait runs out, among the task sets that the last round left waiting.
        self.deadline = m.NEVER
        # The round stopped early, because no further turn could have changed anything.
        self._exhausted = False
        # If the task set had nothing for the offer in hand: the worst locality that it was allowed.
        self._refused_at: m.TaskLocality | None = None
        self._needs, self.refusals, self._finder = Needs(), Refusals(), OfferFinder()  # only indexes

    # Rounds

    @property
    def has_work(self) -> bool:
        if self._schedulable or (self.changed and any(manager.schedulable for manager in self.changed)):
            return True
        return self.placer is not None and self.placer.speculates

    @property
    def has_barriers(self) -> bool:
        return bool(self._needs.barriers)

    @property
    def is_spent(self) -> bool:
        """Whether a round would find no task to look at, although a set may count as schedulable (TSM-3)."""
        task_sets = chain(self.changed, self._schedulable)
        return self.placer is None and all(manager.zombie or manager.queue.is_spent for manager in task_sets)

    def passed_over(self) -> list[TaskSetManager]:
        """The task sets that could have used a turn in the last round, and that a user's ordering left out."""
        if self._exhausted or not (self.has_room or self._health.has_failures):
            return []
        return [  # a turn marks a set as changed
            manager
            for manager in self._schedulable.difference(self.changed, self._listed, self.refusals.until)
            if manager.queue.has_task()
            and (not manager.barrier or self._fits_barrier(manager.profile, manager.num_tasks))
            and (self._health.has_failures or self._has_slot(manager.profile))
        ]

    def _sorted_task_sets(self, offers: object, full: bool) -> Iterable[object]:
        """Begins a round. Only the task sets that have changed since the last are looked at again."""
        schedulable, changed, refusers = self._schedulable, self.changed, self.refusals.until
        for manager in changed:
            if refusers and manager in refusers:
                del refusers[manager]
            if manager.schedulable != (manager in schedulable):
                schedulable ^= {manager}
                self._needs.count(manager, 1 if manager in schedulable else -1)
        if self.placer is not None:
            self.placer.note(changed)
        task_sets = self._ordering.order(changed)
        changed.clear()
        self.deadline, self._exhausted = m.NEVER, False
        if full:
            self.deadline = self.refusals.begin_round(offers, self._clock.now)
        return task_sets

    # Turns

    def take_turns(self, task_sets: Iterable[object], full: bool) -> None:
        """Gives each task set its turn, until nothing more fits. Those that would only refuse again are left out."""
        try:
            later = iter(task_sets)
        except TypeError:
            self._refuse(task_sets, "not task sets")
        remember = full and self._may_remember_refusals()
        if remember and self.refusals.until:
            later = filterfalse(self.refusals.until.__contains__, later)
        for manager in later:
            if not isinstance(manager, TaskSetManager) or manager not in self._schedulable:
                self._refuse(manager)
            self._take_turn(manager, full)
            if remember and self._free and not self.launches and not manager.barrier and manager.delay.level < NO_PREF:
                self.refusals.until[manager] = manager.delay.deadline
                self.changed.pop(manager, None)  # or the next round would take it off again
            if not (self._free or self._rooms) or ((not self._free or self._needs.barriers) and self._nothing_fits()):
                if self._health.has_failures:
                    self._find_unschedulable(later, full)
                else:
                    self._exhausted = True
                return

    def _may_remember_refusals(self) -> bool:
        # Local mode has no periodic round, so there the checks need to hear that the very last one was refused.
        heard = self._is_watched if self._env.master.is_local else m.OfferDeclined in self._env.bus.wanted
        return not (heard or self._rooms or self.placer or self._health.has_failures or self._clock.every_tick)

    def _nothing_fits(self) -> bool:
        """Whether no task set can launch a task in the rest of this round, or has an idle slot to report."""
        heard = m.OfferDeclined in self._env.bus.wanted
        for profile_id, at_once in self._needs.kinds:
            profile = self._profiles[profile_id]
            if self._has_slot(profile) and (heard or not at_once or self._fits_barrier(profile, at_once)):
                return False
        return True

    def _find_unschedulable(self, later: Iterable[object], full: bool) -> None:
        """With nothing to launch, a turn still checks whether the task set is excluded everywhere (OFF-5)."""
        suspects = set(self._health.suspects(self._schedulable))
        if not self.placer:
            suspects.difference_update(self.changed)  # a turn marks a set as changed
        for manager in later if suspects else ():
            if not isinstance(manager, TaskSetManager) or manager not in self._schedulable:
                self._refuse(manager)
            if manager in suspects:
                suspects.remove(manager)
                self._take_turn(manager, full)
                if not suspects:
                    break
        self._exhausted = not suspects

    def _note_wait(self, manager: TaskSetManager, *, placed: bool = False, rejected: bool = False) -> None:
        """The set has left slots free, so a round is due when its locality wait ends. Observers are told why."""
        # No wait can help a barrier set that took every slot, or of which an older attempt has done a part.
        never_fits = manager.barrier and (manager.num_done or (placed and not rejected))
        if (deadline := manager.delay.deadline) > self._clock.now and not never_fits:
            self.deadline = min(self.deadline, deadline)
        self._report(manager, "barrier_partial" if placed else None)

    def _report(self, manager: TaskSetManager, cause: m.DeclineCause | None) -> None:
        if self._is_watched:
            report_idle_slots(manager, self._idle(), cause, self._quota, self._env.bus.wanted)

    @property
    def _is_watched(self) -> bool:
        return m.OfferDeclined in self._env.bus.wanted or m.TaskSetHeldOut in self._env.bus.wanted

    # Offers

    def _idle(self) -> Iterator[KnownExecutor]:
        """The executors with a slot that this turn may use."""
        slots, quota = self._slots, self._quota
        return (each for each in self._offered() if slots[each] and (quota is None or quota.admits(each.id)))

    def _worth_asking(self, queue: TaskQueue) -> Iterable[KnownExecutor]:
        """One pass over the executors with a free slot. If the set refuses one, the caller sets `_refused_at`."""
        if len(self._offers) != 1:
            return self._narrowing(queue)
        quota = self._quota
        return self._slots if quota is None or quota.admits(self._offers[0].executor_id) else ()

    def _narrowing(self, queue: TaskQueue) -> Iterator[KnownExecutor]:
        """A refusal shows that the set has nothing for any executor, or nothing for those far from its data."""
        slots, quota, offers, only_near = self._slots, self._quota, self._offers, False
        near: list[int] = []  # positions, found when they are first needed. No executor becomes near during a pass.
        position = -1
        while True:
            position += 1
            if only_near and isinstance(offers, LazyShuffle) and len(slots) < len(offers):
                near = near or [*self._finder.positions(offers, queue.near_executors()), len(offers)]
                position = near[bisect_left(near, position)]
            if position == len(offers):
                break
            executor = self._see(position)
            if not slots[executor] or (only_near and not queue.is_near(executor)):
                continue
            if quota and not quota.admits(executor.id):
                continue
            self._refused_at, before = None, slots[executor]
            yield executor
            if (allowed := self._refused_at) is None:
                only_near = only_near and slots[executor] == before
            elif queue.is_picky(allowed):
                only_near = allowed < NO_PREF or (isinstance(offers, LazyShuffle) and queue.is_all_near)
            else:
                break
        self._has_slots(1)
