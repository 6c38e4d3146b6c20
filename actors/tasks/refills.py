"""A shortcut through the commonest offer round, in which a task has ended and its own task set takes the slot again.

It decides nothing: `OfferRounds.run` would do the same in more steps. `every_tick` turns it off, and a test compares.
"""

from sparksim import messages as m
from sparksim.actors.runtime import Environment
from sparksim.actors.tasks.delay import ANY, NO_PREF
from sparksim.actors.tasks.executors import KnownExecutors
from sparksim.actors.tasks.health import Health
from sparksim.actors.tasks.offers import OfferRounds
from sparksim.actors.tasks.task_set_manager import TaskSetManager
from sparksim.policies import FairOrdering, FifoOrdering


class Refills:
    def __init__(self, env: Environment, rounds: OfferRounds, executors: KnownExecutors, health: Health) -> None:
        self._rounds = rounds
        self._by_id = executors.by_id
        self._clock = env.dispatcher
        self._cpus = env.profiles.default.task_cpus
        is_sparks = type(rounds) is OfferRounds and type(env.policies.ordering) in (FifoOrdering, FairOrdering)
        has_more_rules = health.enabled or rounds.legacy_reset or rounds.placer or not env.profiles.are_plain
        self._enabled = is_sparks and not (has_more_rules or env.dispatcher.every_tick)
        # The task set that went first in the last round and took its one slot, and how many tasks it had running then.
        self._first: TaskSetManager | None = None
        self._running = 0

    def note(self, launches: list[m.LaunchTask], message: m.ResourceOffers) -> None:
        """Follows each round that was run in full."""
        self._first, rounds = None, self._rounds
        if self._enabled and len(launches) == len(rounds.changed) == 1 and not (message.full or rounds.has_room):
            (first,) = rounds.changed  # a turn marks a set as changed, unless it is a barrier set that does not fit
            if not rounds.has_barriers:
                self._first, self._running = first, len(first.running) - 1

    def repeat(self, message: m.ResourceOffers) -> list[m.LaunchTask] | None:
        """The round's one launch, if that task set would go first again and has a task at its best locality."""
        first, rounds, offers = self._first, self._rounds, message.offers
        if first is None or len(rounds.changed) != 1 or len(first.running) != self._running or not first.schedulable:
            return None
        if len(offers) != 1 or message.full or (offer := offers[0]).cores // self._cpus != 1:
            return None
        executor, delay, now = self._by_id.get(offer.executor_id), first.delay, self._clock.now
        # If no task is found here, looking again changes nothing. At ANY it would, by emptying the set (TSM-3).
        if executor is None or (best := delay.levels[0]) is ANY:
            return None
        if best is not NO_PREF:
            delay.allowed(now)
        if (choice := first.queue.dequeue(executor, best)) is None:
            return None
        launch = first.launch(choice, executor, rounds.next_task_id)
        rounds.next_task_id += 1
        rounds.started.add(first)
        if delay.clean:
            delay.reset(choice.locality, now)
        return [launch]
