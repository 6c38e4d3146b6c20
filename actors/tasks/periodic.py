"""The TaskScheduler's two periodic checks: a full offer round (BE-3), and the search for slow tasks (SPEC-1).

Spark runs both at fixed intervals for ever. Here they fire at those same times, but only when they could change
something, so idle time costs nothing. After each message this object works out when that next is. It decides nothing.

For Spark's own policies that moment can be calculated. A user's policy may depend on the time, so it is asked at every
check.
"""

from collections.abc import Callable, Mapping
from typing import Any

from sparksim import messages as m
from sparksim.actors.runtime import Environment, Phase, Ticker, address
from sparksim.actors.tasks.health import Health
from sparksim.actors.tasks.offers import OfferRounds
from sparksim.actors.tasks.task_set_manager import TaskSetManager
from sparksim.policies import settings

# After so many rounds a barrier set that never fits is no longer a reason to keep the clock going.
_PARTIAL_PLACEMENT_TRIES = 200
# Nor, after so many checks in which nothing happened, is a user's policy that may yet change its mind.
MAX_FRUITLESS_CHECKS = 100_000


class PeriodicChecks:
    def __init__(
        self, env: Environment, rounds: OfferRounds, health: Health, by_stage: Mapping[int, list[TaskSetManager]]
    ) -> None:
        self._rounds = rounds
        self._health = health
        self._by_stage = by_stage
        self._partial_placements = 0
        # Local mode has neither check.
        self._revives = not env.master.is_local
        self._may_skip = not env.dispatcher.every_tick
        # An executor has registered since the last full round.
        self._has_newcomer = False
        self._speculates = env.policies.speculation.enabled and not env.master.is_local
        self._own_speculation = not env.policies.speculation.is_sparks
        # For each check, how often it has fired in a row for the sake of a user's policy alone.
        self._fruitless: dict[Ticker, int] = {}
        self._backend = env.ref(address.SCHEDULER_BACKEND, address.SCHEDULER_BACKEND)
        self._scheduler = env.ref(address.TASK_SCHEDULER, address.TASK_SCHEDULER)
        clock, interval = env.dispatcher, env.conf[settings.REVIVE_INTERVAL]
        self._revive = Ticker(clock, env.revive_phase, interval, Phase.REVIVE, self._revive_offers)
        self._revive.keep_going_while_held(self._backend.inbox)
        interval = round(env.policies.speculation.interval * m.SECOND)
        self._speculation = Ticker(clock, interval, interval, Phase.SPECULATION, self._check_speculatable_tasks)

    def follow_ups(self) -> dict[type, Callable[[Any, Any], None]]:
        changes = m.KillAllTaskAttempts, m.ExecutorLost, m.ExecutorsDecommissioned
        return {
            **dict.fromkeys((*changes, m.NotifyPartitionCompletion, m.AbortIfUnschedulable), self._after_change),
            m.ResourceOffers: self._after_round,
            m.CompletionEvent: self._after_result,
            m.CheckSpeculatableTasks: self._after_speculation,
            m.AdmitExecutor: self._after_registration,
            m.SubmitTasks: self._after_submission,
        }

    def _revive_offers(self) -> None:
        # After a failure, even a round with no task to launch may end an exclusion (EXC-4).
        may_skip = self._may_skip and not self._health.has_failures
        in_vain = may_skip and not self._has_newcomer and self._backend.inbox.held is None
        if self._revives and not (in_vain and self._rounds.is_spent):
            self._backend.tell(m.ReviveOffers())

    def _check_speculatable_tasks(self) -> None:
        if self._speculates:
            self._scheduler.ask(m.CheckSpeculatableTasks())

    def _ask_again(self, check: Ticker) -> None:
        count = self._fruitless[check] = self._fruitless.get(check, 0) + 1
        (check.wake if count < MAX_FRUITLESS_CHECKS else check.wake_idly)()

    def _after_change(self, *_: object) -> None:
        if not self._revive.imminent:
            self._revive_if_work()
        if self._speculates and not self._speculation.imminent:
            self._speculation.wake()

    def _revive_if_work(self) -> None:
        if self._rounds.has_work or self._health.enabled:
            self._revive.wake()

    def after_progress(self) -> None:
        if self._fruitless:
            self._fruitless.clear()
        if not self._revive.imminent or (self._speculates and not self._speculation.imminent):
            self._after_change()

    def _after_round(self, offers: m.ResourceOffers, launches: list[m.LaunchTask]) -> None:
        if offers.full:
            self._has_newcomer = False
        if self._health.enabled:
            self._revive.wake(self._health.next_expiry)
        before, self._partial_placements = self._partial_placements, self._rounds.partial_placements
        if launches or not offers.full or before < self._partial_placements < _PARTIAL_PLACEMENT_TRIES:
            self.after_progress()
        else:  # until a wait runs out, the next round would be just like this one
            self._revive.wake(self._rounds.deadline)
            if before < self._partial_placements:
                self._revive.wake_idly()
            if self._rounds.passed_over() or (self._rounds.placer and self._rounds.placer.asks_again):
                self._ask_again(self._revive)

    def _after_result(self, event: m.CompletionEvent, _: None) -> None:
        if not self._revive.imminent:
            self._revive_if_work()
        if self._speculates and not self._speculation.imminent:
            for manager in self._by_stage.get(event.task.stage_id, ()):
                if manager.stage_attempt == event.task.stage_attempt and manager.speculator.threshold() is not None:
                    self._speculation.wake()

    def _after_speculation(self, *_: object) -> None:
        self._speculation.wake(min((manager.speculator.next_due for manager in self._rounds.started), default=m.NEVER))
        if self._own_speculation and not all(manager.speculator.exemption() for manager in self._rounds.started):
            self._ask_again(self._speculation)

    def _after_submission(self, *_: object) -> None:
        self._fruitless.clear()

    def _after_registration(self, *_: object) -> None:
        self._has_newcomer = True
        self._revive.wake_idly()  # a round may see the executor before it says that it is ready
