"""The executors that the TaskScheduler has been offered, and where they are."""

from collections import Counter
from typing import TYPE_CHECKING

from sparksim.actors.runtime import Environment
from sparksim.messages import DecommissionState, ResourceOffers, WorkerOffer
from sparksim.policies import settings

if TYPE_CHECKING:
    from sparksim.actors.tasks.task_set_manager import TaskSetManager


class KnownExecutor:
    __slots__ = ("host", "id", "one_slot", "rack", "running")

    def __init__(self, env: Environment, executor_id: str, host: str) -> None:
        self.id = executor_id
        self.host = host
        self.rack = env.rack_of(host)
        # The task set of each task that holds a slot here, by task id.
        self.running: dict[int, TaskSetManager] = {}
        # Only a cache for Refills: the message in which the backend offers one slot here, again and again.
        self.one_slot: ResourceOffers | None = None


class KnownExecutors:
    def __init__(self, env: Environment) -> None:
        self._env = env
        self.by_id: dict[str, KnownExecutor] = {}
        self.by_host: dict[str, dict[str, KnownExecutor]] = {}
        self.decommissioning: dict[str, DecommissionState] = {}
        self._decommissioned: dict[str, DecommissionState] = {}
        self._leaving_hosts: Counter[str] = Counter()
        self._hosts_by_rack: dict[str | None, set[str]] = {}
        # Only a cache: the last offers that were found to name no new executor.
        self._all_known: tuple[WorkerOffer, ...] = ()
        # Only a hint for Refills: where a task last ended.
        self.last_freed: KnownExecutor | None = None

    def unknown_among(self, offers: tuple[WorkerOffer, ...]) -> list[WorkerOffer]:
        if offers is self._all_known:  # the backend sends an unchanged round again as it is
            return []
        unknown, known = [], self.by_id
        for offer in offers:
            if offer.executor_id not in known:
                unknown.append(offer)
        if not unknown and len(offers) > 1:
            self._all_known = offers
        return unknown

    def add(self, executor_id: str, host: str) -> KnownExecutor:
        executor = self.by_id[executor_id] = KnownExecutor(self._env, executor_id, host)
        self.by_host.setdefault(host, {})[executor_id] = executor
        self._hosts_by_rack.setdefault(executor.rack, set()).add(host)
        return executor

    def remove(self, executor_id: str) -> KnownExecutor:
        executor, self._all_known, self.last_freed = self.by_id.pop(executor_id), (), None
        del self.by_host[executor.host][executor_id]
        if not self.by_host[executor.host]:
            del self.by_host[executor.host]
            self._hosts_by_rack[executor.rack].remove(executor.host)
        if state := self.decommissioning.pop(executor_id, None):  # only the last few, if any, are remembered (DEC-3)
            if state.worker_host:
                self._leaving_hosts[executor.host] -= 1
            self._decommissioned[executor_id] = state
            if len(self._decommissioned) > self._env.conf[settings.RETAINED_DECOMMISSIONED]:
                del self._decommissioned[next(iter(self._decommissioned))]
        return executor

    def decommission(self, executor_id: str, state: DecommissionState) -> None:
        self.decommissioning[executor_id] = state
        if state.worker_host:
            self._leaving_hosts[self.by_id[executor_id].host] += 1

    def decommission_state(self, executor_id: str) -> DecommissionState | None:
        return self.decommissioning.get(executor_id) or self._decommissioned.get(executor_id)

    def is_alive(self, executor_id: str) -> bool:
        """Whether it is known and not decommissioning. A task set waits for locality only on such executors."""
        return executor_id in self.by_id and executor_id not in self.decommissioning

    def alive_on_host(self, host: str) -> list[str]:
        return [executor_id for executor_id in self.by_host.get(host, ()) if executor_id not in self.decommissioning]

    def host_is_alive(self, host: str) -> bool:
        return any(executor_id not in self.decommissioning for executor_id in self.by_host.get(host, ()))

    def rack_is_alive(self, rack: str) -> bool:
        return any(not self._leaving_hosts[host] for host in self._hosts_by_rack.get(rack, ()))
