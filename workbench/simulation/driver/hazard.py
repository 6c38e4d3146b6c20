"""A loss that strikes again and again, at drawn times, whichever executor or host is drawn."""

from collections.abc import Callable

from sparksim import messages as m
from sparksim.actors import Environment
from sparksim.actors.runtime import Phase, address
from sparksim.scenario import faults as f
from sparksim.scenario.values import microseconds
from sparksim.simulation.recorder import Recorder
from sparksim.support.errors import Livelock

# If each executor is lost so many times over while no task succeeds, none ever will.
_MOST_IN_VAIN = 200


class Hazard:
    """Its timers are idle ones, so it fires only while something else moves the clock."""

    def __init__(
        self, env: Environment, fault: f.Loss, number: int, recorder: Recorder, has_work: Callable[[], bool]
    ) -> None:
        self._clock = env.dispatcher
        self._cluster_manager = env.ref("fault", address.CLUSTER_MANAGER)
        self._fault = fault
        self._random = env.random("losses", number)
        self._recorder = recorder
        self._has_work = has_work
        self._in_vain = self._most_executors = 0
        env.bus.subscribe(self._task_ended, m.CompletionEvent)
        self._plan()

    def _plan(self) -> None:
        due = self._clock.now + max(1, microseconds(self._fault.gap(self._random)))
        self._clock.schedule(due, Phase.FAULT, self._strike, idle=True)

    def _strike(self, _: None) -> None:
        # Drawn even if it misses, so that every cluster meets the same times on one seed.
        pick, key = self._random.random(), f.kind_of(self._fault)
        self._plan()
        recorder = self._recorder
        live = [row for row in recorder.executors.values() if row.removed is None and row.id not in recorder.inactive]
        if not live or not self._has_work():
            return
        self._most_executors = max(self._most_executors, len(live))
        self._in_vain += any(job.finished is None for job in recorder.jobs.values())
        if self._in_vain > _MOST_IN_VAIN * self._most_executors:
            raise Livelock(f"{key} struck {self._in_vain:,} times in a row, and no task succeeded in between")
        targets = list(dict.fromkeys(row.host if key.endswith("host") else row.id for row in live))
        self._cluster_manager.tell(self._fault.model_copy(update={key: targets[int(pick * len(targets))]}).message())

    def _task_ended(self, event: m.CompletionEvent) -> None:
        if isinstance(event.reason, m.Success):
            self._in_vain = 0
