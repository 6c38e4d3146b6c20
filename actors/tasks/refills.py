"""A shortcut through the commonest offer round, in which a task has ended and its own task set takes the slot again.

It decides nothing: `OfferRounds.run` would do the same in more steps. `every_tick` turns it off, and so does a subclass
of the TaskScheduler or of OfferRounds.
"""

from sparksim import messages as m
from sparksim.actors.runtime import Environment
from sparksim.actors.runtime.gates import Handler
from sparksim.actors.tasks.delay import ANY, NO_PREF
from sparksim.actors.tasks.executors import KnownExecutor, KnownExecutors
from sparksim.actors.tasks.health import Health
from sparksim.actors.tasks.offers import OfferRounds
from sparksim.actors.tasks.periodic import PeriodicChecks
from sparksim.actors.tasks.task_set_manager import TaskSetManager
from sparksim.policies import FairOrdering, FifoOrdering


class Refills:
    def __init__(
        self, env: Environment, rounds: OfferRounds, executors: KnownExecutors, periodic: PeriodicChecks
    ) -> None:
        self._rounds = rounds
        self._executors = executors
        self._periodic = periodic
        self._clock = env.dispatcher
        self._cpus = env.profiles.default.task_cpus
        # The task set that went first in the last round and took its one slot, and how many tasks it had running then.
        self._first: TaskSetManager | None = None
        self._running = 0

    @staticmethod
    def are_safe(env: Environment, rounds: OfferRounds, health: Health) -> bool:
        is_sparks = type(rounds) is OfferRounds and type(env.policies.ordering) in (FifoOrdering, FairOrdering)
        has_more_rules = health.enabled or rounds.legacy_reset or rounds.placer or not env.profiles.are_plain
        return is_sparks and not (has_more_rules or env.dispatcher.every_tick)

    def in_front_of(self, whole_round: Handler) -> Handler:
        rounds, executors, periodic = self._rounds, self._executors, self._periodic

        def resource_offers(message: m.ResourceOffers) -> list[m.LaunchTask]:
            first, executor = self._first, executors.last_freed
            if (
                first is not None
                # The task set would go first again,
                and len(rounds.changed) == 1
                and len(first.running) == self._running
                and not first.zombie
                and first.queue.regular.all
                # the offer is of one slot, where a task has just ended,
                and executor is not None
                and (message is executor.one_slot or self._is_one_slot(message, executor))
                # and looking twice for a task changes nothing. At ANY it would, by emptying the set (TSM-3).
                and (best := first.delay.levels[0]) is not ANY
            ):
                delay, now = first.delay, self._clock.now
                if best is not NO_PREF:
                    delay.allowed(now)
                if choice := first.queue.dequeue(executor, best):
                    launch = first.launch(choice, executor, rounds.next_task_id)
                    rounds.next_task_id += 1
                    rounds.started.add(first)
                    if delay.clean:
                        delay.reset(choice.locality, now)
                    periodic.after_progress()
                    return [launch]
            launches: list[m.LaunchTask] = whole_round(message)
            self._note(launches, message.full)
            return launches

        return resource_offers

    def _is_one_slot(self, message: m.ResourceOffers, executor: KnownExecutor) -> bool:
        """Remembers the message if so. On a large cluster, reading it again would miss the processor's cache."""
        offered = [(offer.executor_id, offer.cores // self._cpus) for offer in message.offers[:2]]
        if offered == [(executor.id, 1)] and not message.full:
            executor.one_slot = message
        return message is executor.one_slot

    def _note(self, launches: list[m.LaunchTask], full: bool) -> None:
        self._first, rounds = None, self._rounds
        # A turn marks a set as changed, unless it is a barrier set that does not fit.
        if len(launches) == len(rounds.changed) == 1 and not (full or rounds.has_room or rounds.has_barriers):
            (self._first,) = rounds.changed
            self._running = len(self._first.running) - 1
