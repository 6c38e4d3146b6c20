"""Spark's CoarseGrainedSchedulerBackend: the driver's end of the line to each executor (BE-1 to BE-10, DEC-1).

From executors: RegisterExecutor, LaunchedExecutor, StatusUpdate.
From the driver: ReviveOffers, RepeatOffers, KillTask, GetMaxConcurrentTasks, RequestExecutors, KillExecutors*,
    RemoveExecutor, DecommissionExecutors*. From the cluster manager: the last two, DisableExecutor, RemoveWorker.
To executors: RegisteredExecutor, RegisterExecutorFailed, LaunchTask, KillTask, DecommissionExecutor, StopExecutor.
To the TaskScheduler: ResourceOffers, StatusUpdate, AdmitExecutor, ExecutorLost, WorkerRemoved, ExecutorsDecommissioned.
To the cluster manager: RequestExecutors, KillExecutors. To the BlockManagerMaster: RemoveBlockManager.
"""

from collections.abc import Iterable
from enum import Enum, auto
from operator import attrgetter
from typing import Literal

from sparksim import messages as m
from sparksim.actors.open_offers import OpenOffers
from sparksim.actors.runtime import Environment, Phase, SimActor, SimRef, address, handles
from sparksim.policies import settings
from sparksim.policies.resources import adjusted

_RUNNING = m.TaskState.RUNNING
_REGISTERED = m.RegisteredExecutor()
_admit_executor = m.builder(m.AdmitExecutor)
_worker_offer = m.builder(m.WorkerOffer)
_resource_offers = m.builder(m.ResourceOffers)


class Blame(Enum):
    """Whether the tasks that are lost with an executor that the driver kills count as failures."""

    COUNTED = auto()
    FORGIVEN = auto()


class ExecutorData:
    """What the backend knows of one registered executor. It alone counts the free cores."""

    __slots__ = (
        "active",
        "decommission",
        "endpoint",
        "free_cores",
        "free_resources",
        "host",
        "id",
        "launched",
        "offered",
        "pending_kill",
        "profile",
        "rounds",
        "serial",
        "total_cores",
        "total_resources",
        "unusual",
    )

    def __init__(self, registration: m.RegisterExecutor, resources: m.Resources, endpoint: SimRef, serial: int) -> None:
        self.id = registration.executor_id
        self.host = registration.host
        self.total_cores = registration.cores
        self.free_cores: m.Cores = 0
        self.profile = registration.profile
        self.total_resources = self.free_resources = resources
        # The tasks that take something other than the default profile's cpus, by id.
        self.unusual: dict[int, m.LaunchTask] = {}
        self.endpoint = endpoint
        # Its place in the order of registration.
        self.serial = serial
        # It has said that it is ready for tasks.
        self.launched = False
        # The TaskScheduler has learnt of it, which it does only from an offer.
        self.offered = False
        # False once it is being killed or decommissioned, or has disconnected. It is then offered no more.
        self.active = True
        # Set once the driver has asked for it to be killed.
        self.pending_kill: Blame | None = None
        self.decommission: m.DecommissionExecutors | None = None
        # Only a cache: by the number of free cores, the round that offers this executor alone.
        self.rounds: dict[m.Cores, m.ResourceOffers] = {}


class SchedulerBackend(SimActor):
    role = address.SCHEDULER_BACKEND

    def __init__(self, env: Environment) -> None:
        super().__init__(env)
        self._bus = env.bus
        self._task_scheduler = self.ref(address.TASK_SCHEDULER)
        self._cluster_manager = self.ref(address.CLUSTER_MANAGER)
        self._cpus = env.profiles.default.task_cpus
        # With profiles or GPUs even a full executor is offered, as Spark may count it for a barrier stage (RES-6).
        self._least_to_offer = self._cpus if env.profiles.are_plain else 0
        self.executor_data_map: dict[str, ExecutorData] = {}
        self._registrations = 0
        # Only caches: the last full round's offers, and the executors whose offer may have changed since.
        self._open_offers = OpenOffers()
        self._changed: dict[ExecutorData, None] = {}

    # Registration (BE-2)

    @handles(m.RegisterExecutor)
    def register_executor(self, message: m.RegisterExecutor) -> None:
        executor_id = message.executor_id
        endpoint = self.env.remote_ref(self.address, address.executor_address(executor_id), executor_id)
        if executor_id in self.executor_data_map:
            endpoint.tell(m.RegisterExecutorFailed(reason="its id is in use"))
        elif not self._task_scheduler.ask(_admit_executor(host=message.host)):
            endpoint.tell(m.RegisterExecutorFailed(reason="its host is excluded"))
        else:
            executor = ExecutorData(message, self.env.profiles[message.profile].devices, endpoint, self._registrations)
            self.executor_data_map[executor_id] = executor
            self._registrations += 1
            self._changed[executor] = None
            self._bus.emit(m.SparkListenerExecutorAdded, **vars(message))
            endpoint.tell(_REGISTERED)

    @handles(m.LaunchedExecutor)
    def launched_executor(self, message: m.LaunchedExecutor) -> None:
        if executor := self.executor_data_map.get(message.executor_id):
            executor.launched = executor.offered = True
            executor.free_cores = executor.total_cores
            self._offer_one(executor)

    # Offers and tasks (BE-4, BE-5)

    @handles(m.ReviveOffers)
    def make_offers(self, _: m.ReviveOffers) -> None:
        """Offers each active executor that has a free slot, or that the TaskScheduler has yet to learn of (BE-4)."""
        changed, self._changed = self._changed, {}
        for executor in changed:
            listed = executor.active and (executor.free_cores >= self._least_to_offer or not executor.offered)
            self._open_offers.place(executor.serial, self._round_of(executor).offers[0] if listed else None)
            if not executor.offered:
                executor.offered = True
                self._changed[executor] = None
        self._launch(self._task_scheduler.ask(self._open_offers.full_round()))

    @handles(m.RepeatOffers)
    def repeat_offers(self, message: m.RepeatOffers) -> None:
        executors = sorted(self._known(message.executor_ids), key=attrgetter("serial"))
        offers = tuple([self._round_of(executor).offers[0] for executor in executors if executor.active])
        self._launch(self._task_scheduler.ask(m.ResourceOffers(offers=offers, full=message.full)))

    @handles(m.StatusUpdate)
    def status_update(self, update: m.StatusUpdate) -> None:
        """Passes the update on, and offers a freed slot again without waiting for the task's result (BE-4, BE-5)."""
        self._task_scheduler.ask(update)
        if update.state is not _RUNNING and (executor := self.executor_data_map.get(update.executor_id)):
            if executor.unusual and (task := executor.unusual.pop(update.task_id, None)):
                self._account(executor, task, 1)
            else:
                executor.free_cores += self._cpus
            self._offer_one(executor)

    @handles(m.KillTask)
    def kill_task(self, message: m.KillTask) -> None:
        if executor := self.executor_data_map.get(message.executor_id):
            executor.endpoint.tell(message)

    @handles(m.GetMaxConcurrentTasks)
    def max_concurrent_tasks(self, message: m.GetMaxConcurrentTasks) -> int:
        profile = self.env.profiles[message.profile]
        executors = (each for each in self.executor_data_map.values() if each.active and profile.suits(each.profile))
        return sum(profile.barrier_slots(each.total_cores, each.total_resources) for each in executors)

    def _offer_one(self, executor: ExecutorData) -> None:
        if executor.active:
            self._launch(self._task_scheduler.ask(executor.rounds.get(executor.free_cores) or self._round_of(executor)))
            self._changed[executor] = None

    def _round_of(self, executor: ExecutorData) -> m.ResourceOffers:
        """The round that offers this executor alone. Messages are frozen, so one can be sent again and again."""
        cores, resources = executor.free_cores, executor.free_resources
        if (round_ := executor.rounds.get(cores)) is None:
            offer = _worker_offer(
                executor_id=executor.id, host=executor.host, cores=cores, resources=resources, profile=executor.profile
            )
            round_ = _resource_offers(offers=(offer,), full=self.env.master.is_local)
            if not resources:
                executor.rounds[cores] = round_
        return round_

    def _launch(self, tasks: Iterable[m.LaunchTask]) -> None:
        for task in tasks:
            executor = self.executor_data_map[task.executor_id]
            if task.profile or task.resources:
                executor.unusual[task.task_id] = task
                self._account(executor, task, -1)
            else:
                executor.free_cores -= self._cpus
            self._changed[executor] = None
            executor.endpoint.tell(task)

    def _account(self, executor: ExecutorData, task: m.LaunchTask, sign: int) -> None:
        """Takes the task's cores and resources from the executor if `sign` is -1, and gives them back if it is 1."""
        executor.free_cores += sign * self.env.profiles[task.profile].task_cpus
        executor.free_resources = adjusted(executor.free_resources, task.resources, sign)

    # Losses (BE-6 to BE-8)

    @handles(m.RemoveExecutor)
    def remove_executor(self, message: m.RemoveExecutor) -> None:
        """If the driver chose to kill or decommission it, that replaces whatever reason was reported (BE-6)."""
        executor_id, reason = message.executor_id, message.reason
        if executor := self.executor_data_map.pop(executor_id, None):
            executor.endpoint.tell(m.StopExecutor())
            executor.active = False
            self._changed[executor] = None
            if executor.pending_kill is Blame.FORGIVEN:
                reason = m.ExecutorKilled()
            elif executor.decommission:
                reason = m.ExecutorDecommission(worker_host=executor.decommission.worker_host)
            self._task_scheduler.ask(m.ExecutorLost(executor_id=executor_id, reason=reason))
        else:
            self.ref(address.BLOCK_MANAGER_MASTER).ask(m.RemoveBlockManager(executor_id=executor_id))
        self._bus.emit(m.SparkListenerExecutorRemoved, executor_id=executor_id, reason=reason)

    @handles(m.DisableExecutor)
    def disable_executor(self, message: m.DisableExecutor) -> None:
        """Stops offering an executor that has disconnected, and reports it lost with the reason pending (BE-8)."""
        executor = self.executor_data_map.get(message.executor_id)
        if executor and (executor.active or executor.pending_kill):
            self._deactivate(executor, "disconnected")
            self._task_scheduler.ask(m.ExecutorLost(executor_id=executor.id, reason=m.LossReasonPending()))

    @handles(m.RemoveWorker)
    def remove_worker(self, message: m.RemoveWorker) -> None:
        self._task_scheduler.ask(m.WorkerRemoved(host=message.host))

    # What the driver asks of the cluster (BE-10, DEC-1)

    @handles(m.RequestExecutors)
    def request_total_executors(self, message: m.RequestExecutors) -> None:
        self._cluster_manager.tell(message)

    @handles(m.KillExecutors)
    def kill_executors(self, message: m.KillExecutors) -> tuple[str, ...]:
        """Spares busy executors unless forced, and stops offering the others at once (BE-10)."""
        doomed = []
        for executor in self._known(message.executor_ids):
            busy = executor.launched and executor.free_cores < executor.total_cores
            if not executor.pending_kill and (message.force or not busy):
                executor.pending_kill = Blame.COUNTED if message.count_failures else Blame.FORGIVEN
                self._deactivate(executor, "killed")
                doomed.append(executor.id)
        if doomed:
            self._cluster_manager.tell(m.KillExecutors(executor_ids=tuple(doomed)))
        return tuple(doomed)

    @handles(m.KillExecutorsOnHost)
    def kill_executors_on_host(self, message: m.KillExecutorsOnHost) -> None:
        self.kill_executors(m.KillExecutors(executor_ids=self._alive_on(message.host), force=True))

    @handles(m.DecommissionExecutorsOnHost)
    def decommission_executors_on_host(self, message: m.DecommissionExecutorsOnHost) -> None:
        self.decommission_executors(m.DecommissionExecutors(executor_ids=self._alive_on(message.host)))

    @handles(m.DecommissionExecutors)
    def decommission_executors(self, message: m.DecommissionExecutors) -> tuple[str, ...]:
        executors = [executor for executor in self._known(message.executor_ids) if executor.active]
        executor_ids = tuple(executor.id for executor in executors)
        if not executors:
            return ()
        self._task_scheduler.ask(m.ExecutorsDecommissioned(executor_ids=executor_ids, worker_host=message.worker_host))
        for executor in executors:
            executor.decommission = message
            self._deactivate(executor, "decommissioning")
            executor.endpoint.tell(m.DecommissionExecutor())
        if (timeout := self.env.conf.get(settings.DECOMMISSION_FORCE_KILL)) is not None:
            # Any that are still there by then are killed, busy or not (DEC-2).
            clock, kill = self.env.dispatcher, m.KillExecutors(executor_ids=executor_ids, force=True)
            clock.schedule(clock.now + timeout, Phase.TIMER, self.ref(self.address).ask, kill)
        return executor_ids

    def _known(self, executor_ids: Iterable[str]) -> list[ExecutorData]:
        return [self.executor_data_map[known] for known in executor_ids if known in self.executor_data_map]

    def _alive_on(self, host: str) -> tuple[str, ...]:
        return tuple(sorted(e.id for e in self.executor_data_map.values() if e.host == host and not e.decommission))

    def _deactivate(self, executor: ExecutorData, cause: Literal["killed", "disconnected", "decommissioning"]) -> None:
        if executor.active:
            executor.active = False
            self._changed[executor] = None
            self._bus.emit(m.ExecutorDeactivated, executor_id=executor.id, cause=cause)
