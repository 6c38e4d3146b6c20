"""Spark's CoarseGrainedExecutorBackend and Executor: runs whatever it is sent, at once (EXE-1).

From the backend: RegisteredExecutor, RegisterExecutorFailed, LaunchTask, KillTask, DecommissionExecutor, StopExecutor.
From the cluster manager: SilenceExecutor. From the rest of the driver: SendNextHeartbeat, ReregisterBlockManager,
    GetTaskProgress.
To the backend: RegisterExecutor, LaunchedExecutor, StatusUpdate. To the cluster manager: ExecutorStopped,
    CrashExecutor.
To the HeartbeatReceiver: Heartbeat, WatchHeartbeats. To the driver's records: GetMapOutputStatuses, MoveMapOutputs,
    RegisterBlockManager, UpdateBlockInfo, BlockDropped, GetBlockLocations, AskPermissionToCommitOutput.
"""

from collections.abc import Iterator

from sparksim import messages as m
from sparksim.actors.cluster.block_manager import BlockManager
from sparksim.actors.cluster.decommissioner import Decommissioner
from sparksim.actors.cluster.heartbeater import Heartbeater
from sparksim.actors.cluster.physical import PhysicalCluster
from sparksim.actors.cluster.task_runner import OUT_OF_MEMORY, TaskRun, TaskRunner
from sparksim.actors.cluster.workload import Workload
from sparksim.actors.runtime import Environment, Phase, SimActor, SimRef, address, handles
from sparksim.policies import settings

_RUNNING, _FINISHED, _FAILED, _KILLED = m.TaskState
_status_update = m.builder(m.StatusUpdate)
_task_result = m.builder(m.TaskResult)
_register_executor = m.builder(m.RegisterExecutor)
_launched_executor = m.builder(m.LaunchedExecutor)
_INDETERMINATE = m.DeterministicLevel.INDETERMINATE
# A denied task is retried without limit, so one that took no time would stop the clock.
_SHORTEST_DENIAL = 10 * m.MILLISECOND
_TASK_END = int(Phase.TASK_END)


class ExecutorBackend(SimActor):
    """One executor. It registers in no time, so that it is there when a scenario says; `latency` applies later."""

    def __init__(
        self,
        env: Environment,
        spec: m.ExecutorSpec,
        cluster: PhysicalCluster | None = None,
        workload: Workload | None = None,
        latency: int = 0,
    ) -> None:
        super().__init__(env, address.executor_address(spec.executor_id))
        self.spec = spec
        self._id = spec.executor_id
        self._clock = env.dispatcher
        self._cluster = cluster or PhysicalCluster(env.conf)
        self._workload = workload or Workload()
        self._latency = latency
        self._serial = len(self._cluster.processes)
        self._process = self._cluster.start(spec, self._workload.storage_memory)
        self._driver = env.remote_ref(self.address, address.SCHEDULER_BACKEND, self._id)
        self._blocks = BlockManager(env, self._cluster, self._process)
        self._heartbeater = Heartbeater(env, self._id, self._serial)
        self._runner = TaskRunner(self._workload, self._blocks, self._process)
        # What each plain map task returns. It is made on first use, as a large cluster may be mostly idle.
        self._map_result: m.TaskResult | None = None
        self.runs: dict[int, TaskRun] = {}
        self._decommissioner: Decommissioner | None = None

    def on_start(self) -> None:
        spec = self.spec
        self._driver.tell(
            _register_executor(executor_id=self._id, host=spec.host, cores=spec.cores, profile=spec.profile)
        )

    @handles(m.RegisteredExecutor)
    def registered(self, _: m.RegisteredExecutor) -> None:
        """The driver gives it no task until it says that it has started up (BE-2)."""
        if self._process.answering:
            self._blocks.register()
        if self.spec.warmup:
            self._clock.schedule(self._clock.now + self.spec.warmup, Phase.JOIN, self._launched, None)
        else:
            self._launched(None)

    def _launched(self, _: None) -> None:
        if self._process.answering:
            self._driver.tell(_launched_executor(executor_id=self._id))
            self.env.wire(self._id).latency = self._latency

    @handles(m.RegisterExecutorFailed)
    def refused(self, message: m.RegisterExecutorFailed) -> None:
        self._exit(f"refused by the driver: {message.reason}")

    @handles(m.StopExecutor)
    def stop_executor(self, _: m.StopExecutor) -> None:
        self._exit("stopped by the driver")

    @handles(m.SilenceExecutor)
    def fall_silent(self, _: m.SilenceExecutor) -> None:
        """Whether it has hung or died, nothing more is heard from it."""
        self._cluster.cut_off(self._process)
        self._heartbeater.stop()
        if self._decommissioner:
            self._decommissioner.stop()
        for run in self.runs.values():
            run.timer.cancel()
        self.runs.clear()

    # Tasks

    @handles(m.LaunchTask)
    def launch_task(self, task: m.LaunchTask) -> None:
        """Works out at once how long the task will take and how it will end, and sets a timer for then."""
        wait = self._workload.move_delay and self._runner.warming.move_to(task, self._running())
        run = self._runner.prepare(task, wait)
        if self._process.answering:
            task_id = task.task_id
            self._driver.tell(_status_update(task_id=task_id, executor_id=self._id, state=_RUNNING))
            self._work_until(run, self._clock.now + wait + run.duration)
            self.runs[task_id] = run

    def _running(self) -> Iterator[m.LaunchTask]:
        return (run.task for run in self.runs.values())

    @handles(m.GetTaskProgress)
    def task_progress(self, message: m.GetTaskProgress) -> float:
        run = self.runs.get(message.task_id)
        return max(0.0, 1 - (run.timer.due - self._clock.now) / max(1, run.duration)) if run else 0.0

    @handles(m.KillTask)
    def kill_task(self, message: m.KillTask) -> None:
        """An interrupted task ends at once, and any other when it notices the kill or is done anyway (EXE-2)."""
        if run := self.runs.get(message.task_id):
            noticed = min(run.timer.due, self._clock.now + (0 if message.interrupt else self._workload.kill_delay))
            run.timer.cancel()
            run.failure = m.TaskKilled(description=message.reason)
            run.timer = self._clock.schedule(noticed, _TASK_END, self._finish, run)

    def cut_short(self, run: TaskRun, time: int) -> None:
        """Makes a running task end at this time, as if that had been its length all along. The explorer calls it."""
        run.duration -= run.timer.due - time
        run.timer.cancel()
        self._work_until(run, time)

    def _work_until(self, run: TaskRun, time: int) -> None:
        then = self._finish if run.commit_time is None or run.failure else self._commit
        run.timer = self._clock.schedule(time, _TASK_END, then, run)

    def _commit(self, run: TaskRun) -> None:
        """A task that writes output asks first whether it may, as only one copy is to commit (COM-4)."""
        fields = run.task.model_dump(include=set(m.AskPermissionToCommitOutput.model_fields))
        remaining = run.commit_time
        if not self.ref(address.COMMIT_COORDINATOR).ask(m.AskPermissionToCommitOutput(**fields)):
            run.failure = m.TaskCommitDenied()
            remaining = max(0, _SHORTEST_DENIAL - run.duration)
        if remaining:
            run.timer = self._clock.schedule(self._clock.now + remaining, _TASK_END, self._finish, run)
        else:
            self._finish(run)

    def _finish(self, run: TaskRun) -> None:
        task_id, failure = run.task.task_id, run.failure
        del self.runs[task_id], run.timer
        if failure is None:
            update = _status_update(task_id=task_id, executor_id=self._id, state=_FINISHED, result=self._keep(run))
        elif failure == OUT_OF_MEMORY and not self.env.master.is_local:
            self._run_out_of_memory()
            return
        else:
            state = _KILLED if isinstance(failure, m.TaskKilled | m.TaskCommitDenied) else _FAILED
            update = m.StatusUpdate(task_id=task_id, executor_id=self._id, state=state, reason=failure)
        self._driver.tell(update)
        if self._decommissioner:
            self._decommissioner.task_ended()

    def _run_out_of_memory(self) -> None:
        """The process dies with all its tasks. The news follows its last status over the network (EXE-8)."""
        self.fall_silent(m.SilenceExecutor(executor_id=self._id))
        manager = self.env.remote_ref(self.address, address.CLUSTER_MANAGER, self._id)
        manager.tell(m.CrashExecutor(executor_id=self._id, out_of_memory=True))

    def _keep(self, run: TaskRun) -> m.TaskResult | None:
        """Stores what a successful task leaves behind, and returns what it tells the driver."""
        task, products = run.task, run.products
        if (binary := task.binary) is None:
            return None
        for block in run.to_cache:
            self._blocks.put(block, products.blocks[block] if products else None)
        output = binary.output
        if isinstance(output, m.Action):
            if not (products or output.result_size):
                return None
            value = products and products.value
            return m.TaskResult(value=value, size=output.result_size)
        self._process.has_unmoved_output = True
        version = task.task_id if binary.rdd.level is _INDETERMINATE else None
        if not products and version is None:
            if self._map_result is None:
                self._map_result = _task_result(map_status=self._process.place)
            return self._map_result
        sizes = None
        if products and products.buckets is not None:
            self._process.shuffle_files[output.shuffle_id, task.partition, version] = products.buckets
            sizes = tuple(map(len, products.buckets))
        status = m.MapStatus(executor_id=self._id, host=self.spec.host, version=version, sizes=sizes)
        return m.TaskResult(map_status=status)

    # Heartbeats

    @handles(m.SendNextHeartbeat)
    def send_next_heartbeat(self, _: m.SendNextHeartbeat) -> None:
        self._heartbeater.send_next()

    @handles(m.ReregisterBlockManager)
    def reregister_block_manager(self, _: m.ReregisterBlockManager) -> None:
        if self._process.answering:
            self._blocks.register()

    # Decommissioning (DEC-2)

    @handles(m.DecommissionExecutor)
    def decommission_self(self, _: m.DecommissionExecutor) -> None:
        """Starts moving its blocks to peers, if that is on, and checks each second whether it can exit (DEC-2)."""
        if self._process.answering and self.env.conf[settings.DECOMMISSION] and not self._decommissioner:
            self._process.leaving = True
            self._decommissioner = Decommissioner(self.env, self._blocks, self._serial, self._exit_if_idle)

    def _exit_if_idle(self) -> None:
        if not self.runs:  # the news follows its last status over the network
            self._exit("finished decommissioning", self.env.remote_ref(self.address, address.CLUSTER_MANAGER, self._id))

    def _exit(self, description: str, manager: SimRef | None = None) -> None:
        if self._process.answering:
            self.fall_silent(m.SilenceExecutor(executor_id=self._id))
            stopped = m.ExecutorStopped(executor_id=self._id, description=description)
            (manager or self.ref(address.CLUSTER_MANAGER)).tell(stopped)
