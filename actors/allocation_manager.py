"""Spark's ExecutorAllocationManager: dynamic allocation, from listener events alone (DYN-1, DYN-2, DYN-8).

From the listener bus: SparkListener*, MapOutputMoved, ExecutorDeactivated. From its own timer: UpdateAllocation.
To the backend: RequestExecutors, KillExecutors, DecommissionExecutors.
"""

from functools import partial

from sparksim import messages as m
from sparksim.actors.executor_monitor import ExecutorMonitor
from sparksim.actors.runtime import Environment, Phase, SimActor, Ticker, address, handles
from sparksim.policies import settings
from sparksim.policies.allocation import AllocationPolicy

_INTERVAL = 100 * m.MILLISECOND
_EVENTS = (
    m.SparkListenerJobStart,
    m.SparkListenerJobEnd,
    m.SparkListenerStageSubmitted,
    m.SparkListenerStageCompleted,
    m.SparkListenerTaskStart,
    m.SparkListenerTaskEnd,
    m.SparkListenerSpeculativeTaskSubmitted,
    m.SparkListenerUnschedulableTaskSetAdded,
    m.SparkListenerUnschedulableTaskSetRemoved,
    m.SparkListenerExecutorAdded,
    m.SparkListenerExecutorRemoved,
    m.SparkListenerBlockUpdated,
    m.MapOutputMoved,
    m.ExecutorDeactivated,
)


class ExecutorAllocationManager(SimActor):
    role = address.ALLOCATION_MANAGER

    def __init__(self, env: Environment) -> None:
        super().__init__(env)
        self._backend = self.ref(address.SCHEDULER_BACKEND)
        self._policy = AllocationPolicy(env.conf)
        self._monitor = ExecutorMonitor(env.conf, env.bus)
        check = partial(self.ref(self.address).ask, m.UpdateAllocation())
        self._ticker = Ticker(env.dispatcher, 0, _INTERVAL, Phase.ALLOCATION, check)
        self._listener = env.ref("ListenerBus", self.address)
        env.bus.subscribe(self._listener.tell, *_EVENTS)

    def on_start(self) -> None:
        self._backend.tell(m.RequestExecutors(total=self._policy.target))

    @handles(*_EVENTS)
    def on_event(self, event: m.Event) -> None:
        policy, now = self._policy, event.time
        match event:
            case m.SparkListenerTaskStart():
                policy.task_started(event.task)
            case m.SparkListenerTaskEnd():
                policy.task_ended(event.task, event.reason, now)
            case m.SparkListenerStageSubmitted():
                policy.stage_submitted((event.stage.stage_id, event.stage.attempt), event.stage.tasks, now)
            case m.SparkListenerStageCompleted():
                policy.stage_completed((event.stage.stage_id, event.stage.attempt))
            case m.SparkListenerSpeculativeTaskSubmitted():
                policy.task_marked((event.stage_id, event.stage_attempt), event.index, now)
            case m.SparkListenerUnschedulableTaskSetAdded():
                policy.unschedulable((event.stage_id, event.stage_attempt), now)
            case m.SparkListenerUnschedulableTaskSetRemoved():
                policy.schedulable_again((event.stage_id, event.stage_attempt))
        self._monitor.observe(event)
        if not self._ticker.imminent:
            self._ticker.wake()

    @handles(m.UpdateAllocation)
    def schedule(self, _: m.UpdateAllocation) -> None:
        """Moves the target, and releases timed-out executors down to the minimum or the target (DYN-5, DYN-8)."""
        policy, monitor, now = self._policy, self._monitor, self.env.dispatcher.now
        timed_out = monitor.timed_out(now)
        policy.frozen = policy.frozen and not timed_out
        if policy.update(monitor.count, now):
            self.env.bus.emit(m.ExecutorTargetChanged, target=policy.target, needed=policy.needed(monitor.count))
            self._backend.ask(m.RequestExecutors(total=policy.target))
            self._ticker.wake()
        spare = max(0, monitor.count - monitor.leaving - max(policy.minimum, policy.target))
        for executor_id in timed_out[spare:]:
            monitor.keep(executor_id, "minimum" if policy.minimum >= policy.target else "target")
        if doomed := tuple(timed_out[:spare]):
            decommission = self.env.conf[settings.DECOMMISSION]
            request = m.DecommissionExecutors if decommission else m.KillExecutors
            monitor.mark_leaving(self._backend.ask(request(executor_ids=doomed)))
        if policy.add_time is not None and policy.add_time > now:
            self._ticker.wake(policy.add_time)
        self._ticker.wake(monitor.next_timeout())
