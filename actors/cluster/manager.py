"""Spark's standalone Master, YARN or Kubernetes: starts executors, and tells the driver what became of them.

From the scenario: StartExecutor, CrashExecutor, PreemptExecutor, SilenceExecutor, DrainExecutor, CrashHost, DrainHost,
    SpoilTasks. From the driver: RequestExecutors, KillExecutors, FetchTaskResult. From executors: ExecutorStopped,
    CrashExecutor.
To the backend: RemoveExecutor, DisableExecutor, RemoveWorker, DecommissionExecutors. To executors: SilenceExecutor.
"""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from sparksim import messages as m
from sparksim.actors.cluster.allocators import Allocator, ExecutorGrant, ExecutorOrder, Landlord, PodAllocator
from sparksim.actors.cluster.executor_backend import ExecutorBackend
from sparksim.actors.cluster.physical import PhysicalCluster, Process
from sparksim.actors.cluster.workload import Workload
from sparksim.actors.runtime import Environment, Phase, SimActor, address, handles
from sparksim.policies import settings
from sparksim.support.errors import SimulationError

_start_executor = m.builder(m.StartExecutor)


@dataclass(frozen=True)
class Supply:
    """The executors that the cluster starts on request."""

    cores: int = 1
    startup: int = 0
    # The most executors that the application may have at once.
    capacity: int = 100_000
    # The first executors granted, before the plain `startup` applies.
    grants: Sequence[ExecutorGrant] = ()
    warmup: int = 0
    # Without dynamic allocation, the ids of the executors that are not replaced when they are lost.
    unreplaced: Collection[str] = ()


@dataclass(frozen=True)
class ClusterPlan:
    """The cluster that a scenario describes: its listed executors, those on demand, and what tasks cost there."""

    # Each with the time at which it joins.
    executors: Sequence[tuple[int, m.ExecutorSpec]] = ()
    on_demand: Supply | None = None
    latency: int = 0
    workload: Workload = field(default_factory=Workload)
    executor_backend: type[ExecutorBackend] = ExecutorBackend
    # Under dynamic allocation, these executors join only an application that has fewer than so many.
    if_fewer_than: Mapping[str, int] = field(default_factory=dict)


class ClusterManager(SimActor):
    """Override `supply` to grant executors in a way of your own, and call `start_executor` when one is ready."""

    role = address.CLUSTER_MANAGER

    def __init__(self, env: Environment, plan: ClusterPlan | None = None) -> None:
        super().__init__(env)
        self.plan = plan or ClusterPlan()
        self.cluster = PhysicalCluster(env.conf)
        self.live: dict[str, Process] = {}
        # How many executors the application wants of each resource profile, by its id.
        self.targets: Counter[int] = Counter({0: 0})
        self._live_counts: Counter[int] = Counter()
        self._clock = env.dispatcher
        self._backend = self.ref(address.SCHEDULER_BACKEND)
        self._dynamic = env.conf[settings.DYNAMIC_ALLOCATION]
        pods = env.master.kind == "k8s" and self.plan.on_demand
        self._allocator = PodAllocator(env, self._grant, self._review) if pods else Allocator(env, self._grant)
        # By resource profile: the executors on order, and the scenario's grants that are still unused.
        self._starting: defaultdict[int, dict[ExecutorOrder, None]] = defaultdict(dict)
        self._grants: defaultdict[int, deque[ExecutorGrant]] = defaultdict(deque)
        for grant in (grants := self.plan.on_demand.grants if self.plan.on_demand else ()):
            self._grants[grant.profile].append(grant)
        ids = [spec.executor_id for _, spec in self.plan.executors] + [g.executor_id or "" for g in grants]
        self._last_id = max((int(id_) for id_ in ids if id_.isdecimal() and len(id_) < 10), default=0)
        self._landlord: Landlord | None = None
        # The ids of listed executors that have had to wait for room.
        self._promised: set[str] = set()

    @property
    def target(self) -> int:
        """How many executors the application wants in all."""
        return self.targets.total()

    def on_start(self) -> None:
        itself = self.ref(self.address)
        for time, spec in self.plan.executors:
            self._clock.schedule(time, Phase.JOIN, itself.ask, _start_executor(spec=spec))
        missing = (self.env.conf.get(settings.EXECUTOR_INSTANCES) or 0) - len(self.plan.executors)
        if missing > 0 and not self._dynamic:
            self.targets[0] = missing
            self.supply()
            self._clock.schedule(0, Phase.JOIN, self._allocator.target_changed)

    # Supply

    def rent_from(self, landlord: Landlord) -> None:
        """From now on executors need room on shared machines, and so do those that are already on order."""
        self._landlord = self._allocator.landlord = landlord
        for order in (order for orders in self._starting.values() for order in orders):
            if order.arrival:
                order.arrival.cancel()
                order.arrival = None
                self._allocator.launch(order)

    @handles(m.StartExecutor)
    def add_executor(self, message: m.StartExecutor) -> None:
        if self._landlord and not self._landlord.admits(message.spec):
            self._promised.add(message.spec.executor_id)
            return
        if self._dynamic and (most := self.plan.if_fewer_than.get(message.spec.executor_id)) is not None:
            room = self.plan.on_demand.capacity if self.plan.on_demand else math.inf
            alike = self._live_counts[message.spec.profile]
            if len(self.live) >= room or alike >= min(most, self.env.conf[settings.MAX_EXECUTORS]):
                return
        self.start_executor(message.spec)
        if self._dynamic:
            self.supply()
        else:
            self.targets[message.spec.profile] += 1

    @handles(m.RequestExecutors)
    def request_executors(self, message: m.RequestExecutors) -> None:
        self.targets[message.profile] = message.total
        self.supply()
        self._allocator.target_changed()

    def supply(self) -> None:
        """Orders or withdraws executors to meet the targets. Called whenever those or the live executors change."""
        offer = self.plan.on_demand
        if offer is None:
            return
        room = offer.capacity - len(self.live)
        for profile, target in self.targets.items():
            wanted = max(0, min(target - self._live_counts[profile], room))
            room -= wanted
            self._keep_starting(offer, profile, wanted)

    def _keep_starting(self, offer: Supply, profile: int, wanted: int) -> None:
        starting, grants = self._starting[profile], self._grants[profile]
        for order in list(reversed(starting)) if len(starting) > wanted else ():
            if len(starting) > wanted and self._allocator.withdraw(order):
                del starting[order]
                grants.appendleft(order.grant)  # it was never used, so it is the next again
        while len(starting) < wanted:
            grant = grants.popleft() if grants else ExecutorGrant(offer.startup, warmup=offer.warmup, profile=profile)
            order = ExecutorOrder(grant, self.env.profiles[profile].executor_cores(offer.cores))
            starting[order] = None
            self._allocator.place(order)

    def _review(self) -> None:
        if any(self._starting.values()):
            self.supply()

    def new_executor_id(self) -> str:
        self._last_id += 1
        while str(self._last_id) in self.cluster.processes or str(self._last_id) in self._promised:
            self._last_id += 1
        return str(self._last_id)

    def start_executor(self, spec: m.ExecutorSpec) -> None:
        if spec.executor_id in self.cluster.processes:
            raise SimulationError(f"the executor id {spec.executor_id!r} has already been used")
        self.plan.executor_backend.start(self.env, spec, self.cluster, self.plan.workload, self.plan.latency)
        self.live[spec.executor_id] = self.cluster.processes[spec.executor_id]
        self._live_counts[spec.profile] += 1

    def _grant(self, order: ExecutorOrder) -> None:
        del self._starting[order.grant.profile][order]
        self.start_executor(self.spec_for(order))

    def spec_for(self, order: ExecutorOrder) -> m.ExecutorSpec:
        grant = order.grant
        executor_id = grant.executor_id or self.new_executor_id()
        spec = m.ExecutorSpec(
            executor_id=executor_id,
            host=grant.host or f"host-{executor_id}",
            cores=order.cores,
            slowdown=grant.slowdown,
            warmup=grant.warmup,
            profile=grant.profile,
        )
        return self._landlord.settle(order, spec) if self._landlord else spec

    # Losses (BE-7, BE-8)

    @handles(m.CrashExecutor)
    def crash_executor(self, message: m.CrashExecutor) -> None:
        """Every cluster manager counts a crash against the tasks, whether or not memory was the cause (BE-7)."""
        if message.out_of_memory and message.executor_id in self.live:
            self._allocator.ran_out_of_memory()
        description = "out of memory" if message.out_of_memory else "crashed"
        self._lose(message.executor_id, m.ExecutorExited(description=description))

    @handles(m.PreemptExecutor)
    def preempt_executor(self, message: m.PreemptExecutor) -> None:
        self._lose(message.executor_id, m.ExecutorExited(description="pre-empted", caused_by_app=False))

    @handles(m.ExecutorStopped)
    def executor_stopped(self, message: m.ExecutorStopped) -> None:
        self._lose(message.executor_id, m.ExecutorExited(description=message.description, caused_by_app=False))

    @handles(m.KillExecutors)
    def kill_executors(self, message: m.KillExecutors) -> tuple[str, ...]:
        killed = m.ExecutorKilled if self.env.master.removes_as_it_kills else m.ExecutorExited
        reason = killed(description="killed by the driver")
        for executor_id in message.executor_ids:
            self._lose(executor_id, reason, delay=self.env.master.release_delay(self.env.conf))
        return message.executor_ids

    @handles(m.CrashHost)
    def crash_host(self, message: m.CrashHost) -> None:
        host, kind = message.host, self.env.master.kind
        if self._landlord:
            self._landlord.host_lost(host)
        reason = m.ExecutorProcessLost(
            description=f"its host {host} was lost",
            # A real cluster manager tells the driver that a lost host is not the application's fault (BE-7).
            caused_by_app=kind in ("generic", "local"),
            worker_host=host if kind == "standalone" else None,
        )
        for process in self.cluster.on_host(host):
            self.cluster.cut_off(process, with_host=True)
            self._lose(process.spec.executor_id, reason)
        if kind == "standalone":
            self._backend.tell(m.RemoveWorker(host=host))

    @handles(m.SilenceExecutor)
    def silence_executor(self, message: m.SilenceExecutor) -> None:
        if message.executor_id in self.live and self.live[message.executor_id].answering:
            self.env.bus.emit(m.ExecutorDied, executor_id=message.executor_id, description="stopped answering")
            self.ref(address.executor_address(message.executor_id)).ask(message)

    @handles(m.DrainExecutor)
    def drain_executor(self, message: m.DrainExecutor) -> None:
        self._backend.tell(m.DecommissionExecutors(executor_ids=(message.executor_id,)))

    @handles(m.DrainHost)
    def drain_host(self, message: m.DrainHost) -> None:
        if self._landlord:
            self._landlord.host_drained(message.host)
        ids = (process.spec.executor_id for process in self.cluster.on_host(message.host))
        on_host = tuple(executor_id for executor_id in ids if executor_id in self.live)
        self._backend.tell(m.DecommissionExecutors(executor_ids=on_host, worker_host=message.host))

    @handles(m.SpoilTasks)
    def spoil_tasks(self, fault: m.SpoilTasks) -> None:
        self.plan.workload.add_fault(fault)

    @handles(m.FetchTaskResult)
    def fetch_task_result(self, message: m.FetchTaskResult) -> bool:
        return self.cluster.processes[message.executor_id].answering

    def _lose(self, executor_id: str, reason: m.ExecutorLossReason, delay: int = 0) -> None:
        """Ends the executor now. On YARN and Kubernetes the driver learns why only later (BE-8)."""
        if (process := self.live.pop(executor_id, None)) is None:
            return
        self._live_counts[process.spec.profile] -= 1
        if self._landlord:
            self._landlord.vacate(executor_id, reason.description)
        self.env.bus.emit(m.ExecutorDied, executor_id=executor_id, description=reason.description)
        self.ref(address.executor_address(executor_id)).ask(m.SilenceExecutor(executor_id=executor_id))
        asking = self.env.master.loss_reason_delay(self.env.conf)
        if asking is not None and not isinstance(reason, m.ExecutorKilled):
            self._backend.tell(m.DisableExecutor(executor_id=executor_id))
            delay = asking
        removal = m.RemoveExecutor(executor_id=executor_id, reason=reason)
        if delay:
            self._clock.schedule(self._clock.now + delay, Phase.TIMER, self._backend.tell, removal)
        else:
            self._backend.tell(removal)
        if not self._dynamic and self.plan.on_demand and executor_id in self.plan.on_demand.unreplaced:
            self.targets[process.spec.profile] -= 1
        self.supply()
