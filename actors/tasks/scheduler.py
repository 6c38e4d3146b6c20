"""Spark's TaskSchedulerImpl: keeps the task sets, and turns offers of free cores into launches.

From the DAGScheduler: SubmitTasks, KillAllTaskAttempts, NotifyPartitionCompletion, GetDecommissionState.
From the backend: ResourceOffers, StatusUpdate, AdmitExecutor, ExecutorLost, WorkerRemoved, ExecutorsDecommissioned.
From others: KillTaskAttempt. From itself: CompletionEvent, CheckSpeculatableTasks, AbortIfUnschedulable.
To the DAGScheduler: BeginEvent, CompletionEvent, TaskSetFailed, SpeculativeTaskSubmitted, UnschedulableTaskSet*,
    ExecutorAdded, ExecutorLost, WorkerRemoved. To the cluster manager: FetchTaskResult.
To the backend: ReviveOffers, KillTask, KillExecutors*, DecommissionExecutors*, and LaunchTask in reply to offers.
To the MapOutputTracker: GetEpoch, IncrementEpoch, GetMapOutputLocation.
For a placement policy: RepeatOffers to the backend, and GetTaskProgress to executors.
"""

from sparksim import messages as m
from sparksim.actors.placement.placer import Placer
from sparksim.actors.runtime import Environment, SimActor, address, handles
from sparksim.actors.tasks.executors import KnownExecutors
from sparksim.actors.tasks.health import Health
from sparksim.actors.tasks.offers import OfferRounds
from sparksim.actors.tasks.periodic import PeriodicChecks
from sparksim.actors.tasks.refills import Refills
from sparksim.actors.tasks.task_set_manager import Surroundings, TaskSetManager
from sparksim.policies import settings
from sparksim.support.forking import Numbers

_completion_event = m.builder(m.CompletionEvent)
_executor_added = m.builder(m.ExecutorAdded)
_SUCCESS = m.Success()
_REVIVE = m.ReviveOffers()
_RUNNING = m.TaskState.RUNNING
_FINISHED = m.TaskState.FINISHED


class TaskScheduler(SimActor):
    """Matches tasks to offers, and retries, speculates and aborts.

    In Spark it has no queue, and others call it under its lock, so here they `ask` it. Only the work that Spark gives
    to its result threads waits in this actor's inbox (ACT-2).
    """

    role = address.TASK_SCHEDULER

    def __init__(self, env: Environment) -> None:
        super().__init__(env)
        self._clock = env.dispatcher
        self._dag_scheduler = self.ref(address.DAG_SCHEDULER)
        self._backend = self.ref(address.SCHEDULER_BACKEND)
        self._result_threads = env.result_threads()
        self._executors = KnownExecutors(env)
        self._health = env.class_for(Health)(env, self._executors)
        self.rounds = env.class_for(OfferRounds)(env, self._executors, self._health)
        self._around = Surroundings(
            env,
            self._executors,
            self._health,
            self._dag_scheduler,
            self._backend,
            self.ref(address.MAP_OUTPUT_TRACKER),
            self.rounds.changed,
            self.rounds.started,
            self.rounds.refusals,
            self._task_set_finished,
        )
        # The task sets that have not finished, each with its place in the order of submission.
        self._task_sets: dict[TaskSetManager, int] = {}
        self._submissions = Numbers()
        self._by_stage: dict[int, list[TaskSetManager]] = {}
        # By task id, the task set of each copy that has ended and whose result is yet to be handled.
        self._on_result_threads: dict[int, TaskSetManager] = {}
        # The host of each executor that has disconnected, until the cluster manager says why.
        self._awaiting_loss_reason: dict[str, str] = {}
        if (policy := env.policies.placement) is not None:
            self.rounds.placer = Placer(env, policy, self.rounds, self._executors, self._by_stage)
        periodic = PeriodicChecks(env, self.rounds, self._health, self._by_stage)
        self.follow_ups = periodic.follow_ups()
        if type(self) is TaskScheduler and Refills.are_safe(env, self.rounds, self._health):
            self.shortcuts = {m.ResourceOffers: Refills(env, self.rounds, self._executors, periodic).in_front_of}

    def live_task_set(self, stage_id: int) -> TaskSetManager | None:
        return next((manager for manager in self._by_stage.get(stage_id, ()) if not manager.zombie), None)

    def is_excluded(self, manager: TaskSetManager, index: int, executor_id: str) -> bool:
        executor = self._executors.by_id.get(executor_id)
        return self._health.enabled and executor is not None and self._health.shut_out(manager, index, executor)

    # From the DAGScheduler

    @handles(m.SubmitTasks)
    def submit_tasks(self, message: m.SubmitTasks) -> None:
        """Makes the stage's older sets zombies, so that only one launches tasks, and asks for a round (TSM-1)."""
        manager = self.env.class_for(TaskSetManager)(self._around, message.task_set)
        self.supersede(self._by_stage.setdefault(manager.stage_id, []))
        self._by_stage[manager.stage_id].append(manager)
        self._task_sets[manager] = next(self._submissions)
        self.rounds.changed[manager] = None
        self.env.bus.emit(m.TaskSetAdded, task_set=message.task_set, epoch=manager.epoch)
        self._backend.tell(_REVIVE)

    def supersede(self, older: list[TaskSetManager]) -> None:
        for manager in older:
            manager.make_zombie("superseded")

    @handles(m.KillAllTaskAttempts)
    def kill_all_task_attempts(self, message: m.KillAllTaskAttempts) -> None:
        """Kills the stage's running copies and stops its sets; Spark 3.5 stops them only on a cancel (TSM-16)."""
        for manager in list(self._by_stage.get(message.stage_id, ())):
            for task in manager.running.values():
                if task.executor_id in self._executors.by_id:
                    manager.kill(task, message.reason, interrupt=message.interrupt)
            if self.env.conf.rules.killing_makes_zombies:
                manager.make_zombie("killed")
                manager.maybe_finish()
            elif message.cancelled:
                manager.abort(f"stage {message.stage_id} was cancelled")

    @handles(m.KillTaskAttempt)
    def kill_task_attempt(self, message: m.KillTaskAttempt) -> bool:
        """Returns whether it was found. A copy on a disconnected executor is not, though its set still has it."""
        for manager in self._task_sets:
            if (task := manager.running.get(message.task_id)) and task.executor_id in self._executors.by_id:
                manager.kill(task, message.reason, interrupt=True)
                return True
        return False

    @handles(m.GetDecommissionState)
    def get_decommission_state(self, message: m.GetDecommissionState) -> m.DecommissionState | None:
        return self._executors.decommission_state(message.executor_id)

    # From the backend

    @handles(m.ResourceOffers)
    def resource_offers(self, message: m.ResourceOffers) -> list[m.LaunchTask]:
        """Notes any new executor, leaves out those that are excluded, and hands out the rest (OFF-1)."""
        offers = message.offers
        for offer in (new := self._executors.unknown_among(offers)):
            self._executors.add(offer.executor_id, offer.host)
            self._dag_scheduler.tell(_executor_added(executor_id=offer.executor_id, host=offer.host))
        usable = self._health.usable(offers) if self._health.enabled else offers
        return self.rounds.run(usable, message.full, bool(new))

    @handles(m.StatusUpdate)
    def status_update(self, update: m.StatusUpdate) -> None:
        """A finished task frees its slot at once, and its result queues for a result thread (TSM-6)."""
        task_id, state = update.task_id, update.state
        executor = self._executors.by_id.get(update.executor_id)
        if executor is None or (manager := executor.running.get(task_id)) is None:
            return
        manager.launching.discard(task_id)
        if state is _RUNNING:
            return
        del executor.running[task_id]
        self._executors.last_freed = executor
        task = manager.running.pop(task_id)
        self.rounds.changed[manager] = None
        self._on_result_threads[task_id] = manager
        reason = _SUCCESS if state is _FINISHED else update.reason or _unstated_reason(state)
        self._result_threads.tell(
            _completion_event(task=task, reason=reason, result=update.result, finish_time=self._clock.now)
        )

    @handles(m.AdmitExecutor)
    def admit_executor(self, message: m.AdmitExecutor) -> bool:
        """An executor may register unless its host is excluded for the whole application (BE-2)."""
        return self._health.tracker is None or message.host not in self._health.tracker.hosts

    @handles(m.ExecutorLost)
    def executor_lost(self, loss: m.ExecutorLost) -> None:
        """The task sets react before the DAGScheduler hears, unless they must wait for the reason (TSM-13)."""
        executor_id = loss.executor_id
        known = executor_id in self._executors.by_id
        host = self._executors.remove(executor_id).host if known else self._awaiting_loss_reason.pop(executor_id, None)
        if host is None:
            return
        if isinstance(loss.reason, m.LossReasonPending):
            self._awaiting_loss_reason[executor_id] = host
        else:
            for manager in self.env.policies.ordering.in_pool_order(self._task_sets):
                manager.executor_lost(executor_id, host, loss.reason)
        self._health.executor_removed(executor_id)
        if known:
            self._dag_scheduler.tell(loss)
            self._backend.tell(_REVIVE)

    @handles(m.WorkerRemoved)
    def worker_removed(self, message: m.WorkerRemoved) -> None:
        self._dag_scheduler.tell(message)

    @handles(m.ExecutorsDecommissioned)
    def executors_decommissioned(self, message: m.ExecutorsDecommissioned) -> None:
        """These executors get no more tasks, so the task sets stop waiting for a slot on them (DEC-1, LOC-7)."""
        state = m.DecommissionState(start_time=self._clock.now, worker_host=message.worker_host)
        for executor_id in message.executor_ids:
            if executor_id in self._executors.by_id:
                self._executors.decommission(executor_id, state)
                for manager in self._task_sets:
                    manager.recompute_locality()
            self._backend.tell(_REVIVE)

    # On the result threads

    @handles(m.CompletionEvent)
    def handle_task_result(self, event: m.CompletionEvent) -> None:
        """Gives a copy's end to its task set, and asks for a round if the task must run again (ACT-3, BE-3)."""
        task, reason, result = event.task, event.reason, event.result
        manager = self._on_result_threads.pop(task.task_id)
        if result is not None and result.size:
            reason = self._fetch_result(manager, task, result.size)
        if reason is _SUCCESS:
            manager.handle_successful_task(event)
        else:
            manager.handle_failed_task(task, reason)
            if not manager.zombie and not manager.queue.done[task.index]:
                self._backend.tell(_REVIVE)

    @handles(m.NotifyPartitionCompletion)
    def handle_partition_completed(self, message: m.NotifyPartitionCompletion) -> None:
        for manager in list(self._by_stage.get(message.stage_id, ())):
            if not manager.zombie:
                manager.mark_partition_completed(message.partition)

    def _fetch_result(self, manager: TaskSetManager, task: m.LaunchTask, size: int) -> m.TaskEndReason:
        """A result fails if it takes the total past the limit, or is large and its executor gone (TSM-10, EXE-5)."""
        if not manager.can_fetch_result(size):
            return m.TaskKilled(description="the results exceed spark.driver.maxResultSize")
        if size <= self.env.conf[settings.MAX_DIRECT_RESULT_SIZE]:
            return _SUCCESS
        fetched = self.ref(address.CLUSTER_MANAGER).ask(m.FetchTaskResult(executor_id=task.executor_id))
        return _SUCCESS if fetched else m.TaskResultLost()

    # Timers

    @handles(m.CheckSpeculatableTasks)
    def check_speculatable_tasks(self, _: m.CheckSpeculatableTasks) -> None:
        """Has each running task set mark its slow tasks, and asks for a round if any did (SPEC-1)."""
        found = False
        self.rounds.started -= {each for each in self.rounds.started if each.speculator.is_at_rest}
        as_submitted = sorted(self.rounds.started, key=self._task_sets.__getitem__)
        for manager in self.env.policies.ordering.in_pool_order(as_submitted):
            for index in manager.speculator.check_speculatable_tasks(self._clock.now):
                found = True
                self.rounds.changed[manager] = None
                self._dag_scheduler.tell(
                    m.SpeculativeTaskSubmitted(
                        stage_id=manager.stage_id,
                        stage_attempt=manager.stage_attempt,
                        index=index,
                        partition=manager.task_set.partitions[index],
                    )
                )
        if found:
            self._backend.tell(_REVIVE)

    @handles(m.AbortIfUnschedulable)
    def abort_if_unschedulable(self, reminder: m.AbortIfUnschedulable) -> None:
        self._health.abort_if_overdue(reminder)

    def _task_set_finished(self, manager: TaskSetManager) -> None:
        if manager in self._task_sets:
            del self._task_sets[manager]
            self.rounds.started.discard(manager)
            self._health.task_set_finished(manager)
            self._by_stage[manager.stage_id].remove(manager)
            if not self._by_stage[manager.stage_id]:
                del self._by_stage[manager.stage_id]


def _unstated_reason(state: m.TaskState) -> m.TaskEndReason:
    return m.TaskKilled() if state is m.TaskState.KILLED else m.ExceptionFailure()
