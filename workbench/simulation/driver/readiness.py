"""The wait for executors with which an application starts (BE-11)."""

from collections.abc import Callable

from sparksim import messages as m
from sparksim.actors import Environment
from sparksim.actors.runtime import Phase, Timer
from sparksim.policies import settings

_POLL = 100 * m.MILLISECOND


class Readiness:
    def __init__(self, env: Environment, listed_executors: int) -> None:
        conf = env.conf
        self._clock = env.dispatcher
        self._counts_cores = env.master.kind == "standalone"
        if self._counts_cores:
            expected = conf.get(settings.CORES_MAX) or 0
        elif conf[settings.DYNAMIC_ALLOCATION]:
            expected = settings.initial_executors(conf)
        else:
            expected = conf.get(settings.EXECUTOR_INSTANCES) or listed_executors
        self._needed = expected * env.master.min_registered_ratio(conf)
        self._cores: dict[str, int] = {}
        self.cores = 0
        self._waiting: list[Callable[[], None]] | None = None
        env.bus.subscribe(self._added, m.SparkListenerExecutorAdded)
        env.bus.subscribe(self._removed, m.SparkListenerExecutorRemoved)
        if self._needed:
            self._waiting = []
            self._timer = self._poll_at(conf[settings.MAX_REGISTERED_WAIT])

    def when_ready(self, callback: Callable[[], None]) -> None:
        if self._waiting is None:
            callback()
        else:
            self._waiting.append(callback)

    def _poll_at(self, time: int) -> Timer:
        return self._clock.schedule(time + -time % _POLL, Phase.JOB - 1, self._ready)

    def _added(self, event: m.SparkListenerExecutorAdded) -> None:
        self._cores[event.executor_id] = event.cores
        self.cores += event.cores
        if self._waiting is not None and (self.cores if self._counts_cores else len(self._cores)) >= self._needed:
            self._timer.cancel()
            self._timer = self._poll_at(event.time)

    def _removed(self, event: m.SparkListenerExecutorRemoved) -> None:
        self.cores -= self._cores.pop(event.executor_id, 0)

    def _ready(self, _: None) -> None:
        waiting, self._waiting = self._waiting or [], None
        for callback in waiting:
            callback()
