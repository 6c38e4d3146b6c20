"""Turning a scenario's faults into messages, stalls and instructions to executors."""

from collections.abc import Collection
from functools import partial

from sparksim import messages as m
from sparksim.actors import Environment, SparkContext, TaskFault, Workload
from sparksim.actors.runtime import Gate, Phase, address
from sparksim.scenario import faults as f
from sparksim.scenario.values import microseconds
from sparksim.simulation.driver.jobs import JobScript

_ON_EXECUTORS: dict[type, type[m.Message]] = {
    f.KillExecutor: m.CrashExecutor,
    f.PreemptExecutor: m.PreemptExecutor,
    f.SilenceExecutor: m.SilenceExecutor,
    f.DecommissionExecutor: m.DrainExecutor,
}
_ON_HOSTS: dict[type, type[m.Message]] = {f.KillHost: m.CrashHost, f.DecommissionHost: m.DrainHost}


class FaultInjector:
    def __init__(
        self, env: Environment, context: SparkContext, script: JobScript, workload: Workload, rdd_names: Collection[str]
    ) -> None:
        self._env = env
        self._context = context
        self._script = script
        self._workload = workload
        self._rdd_names = rdd_names
        self._cluster_manager = env.link("fault", address.CLUSTER_MANAGER)
        self._awaiting: dict[str, list[f.TimedFault]] = {}
        env.bus.subscribe(self._job_requested, m.JobRequested)

    def add(self, fault: f.Fault, *, from_start: bool = False) -> None:
        """A fault whose time has passed strikes at once.

        `runs` counts from now or, with `from_start`, from when the first fault on that RDD was added.
        """
        if isinstance(fault, f.TaskFault):
            self._workload.add_fault(self._task_fault(fault), from_start=from_start)
        elif fault.since_job is not None:
            self._awaiting.setdefault(fault.since_job, []).append(fault)
        else:
            clock = self._env.dispatcher
            clock.schedule(max(clock.now, microseconds(fault.at)), Phase.FAULT, self._strike, fault)

    def gate(self, queue: f.Queue, executor_id: str | None = None) -> Gate:
        """Where to hold messages in order to stall this queue."""
        env = self._env
        if queue == "network":
            return env.wire(executor_id) if executor_id else env.network
        if queue == "results":
            return env.result_lane(executor_id) if executor_id else env.inbox(address.TASK_SCHEDULER)
        if queue == "offers":
            return env.offer_race
        return env.inbox(address.DAG_SCHEDULER if queue == "dag" else address.SCHEDULER_BACKEND)

    def _job_requested(self, event: m.JobRequested) -> None:
        for fault in self._awaiting.pop(event.properties.name, ()):
            self._env.dispatcher.schedule(event.time + microseconds(fault.at), Phase.FAULT, self._strike, fault)

    def _strike(self, fault: f.TimedFault) -> None:
        target, cancel = f.target_of(fault), self._context.cancel
        match fault:
            case f.Delay():
                self.gate(fault.delay, fault.executor).stall(microseconds(fault.by))
            case f.CancelJob():
                self._script.cancel(target)
            case f.CancelGroup():
                cancel(m.JobGroupCancelled(group=target, cancel_future_jobs=fault.future_jobs))
            case f.CancelTag():
                cancel(m.JobTagCancelled(tag=target))
            case f.CancelStage():
                cancel(m.StageCancelled(stage_id=target))
            case f.CancelAll():
                cancel(m.AllJobsCancelled())
            case f.KillTask():
                self._env.link(address.SPARK_CONTEXT, address.TASK_SCHEDULER).call(m.KillTaskAttempt(task_id=target))
            case f.KillHost() | f.DecommissionHost():
                self._cluster_manager.send(_ON_HOSTS[type(fault)].model_validate({"host": target}))
            case _:
                self._cluster_manager.send(_ON_EXECUTORS[type(fault)].model_validate({"executor_id": target}))

    def _task_fault(self, fault: f.TaskFault) -> TaskFault:
        target = f.target_of(fault)
        aimed = partial(
            TaskFault,
            rdd=None if target == "all" and target not in self._rdd_names else target,
            partitions=None if fault.partition is None else frozenset(fault.partition),
            host=fault.host,
            executor_id=fault.executor,
            runs=None if fault.runs == "all" else frozenset(fault.runs),
        )
        if isinstance(fault, f.FailTask):
            return aimed("fail", time=None if fault.after is None else microseconds(fault.after), fatal=fault.fatal)
        if isinstance(fault, f.FailFetch):
            after = None if fault.after is None else microseconds(fault.after)
            return aimed("fetch", time=after, map_index=fault.map, source=fault.source)
        assert isinstance(fault, f.SlowTask)
        return aimed("slow", time=microseconds(fault.time))
