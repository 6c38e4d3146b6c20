"""Spark's TaskSchedulerImpl. It has no queue and is called under its lock; its inbox is the result threads (ACT-2)."""

from itertools import count

from sparksim import messages as m
from sparksim.actors.runtime import Environment, Phase, SimActor, Ticker, address, handles
from sparksim.actors.tasks.copy import Copy
from sparksim.actors.tasks.executors import KnownExecutors
from sparksim.actors.tasks.health import Health
from sparksim.actors.tasks.offers import OfferRounds
from sparksim.actors.tasks.task_set_manager import Surroundings, TaskSetManager
from sparksim.policies import settings

_completion_event = m.CompletionEvent.builder()
_SUCCESS = m.Success()
_REVIVE = m.ReviveOffers()
_RUNNING = m.TaskState.RUNNING
_FINISHED = m.TaskState.FINISHED
# After so many rounds a barrier set that never fits is no longer a reason to keep the clock going.
_PARTIAL_PLACEMENT_TRIES = 200


class TaskScheduler(SimActor):
    """Matches tasks to offers, and retries, speculates and aborts.

    It also winds the backend's revive timer, as only it knows when a periodic round could launch anything.
    """

    role = address.TASK_SCHEDULER

    def __init__(self, env: Environment) -> None:
        super().__init__(env)
        self._clock = clock = env.dispatcher
        self._dag_scheduler = self.link(address.DAG_SCHEDULER)
        self._backend = self.link(address.SCHEDULER_BACKEND)
        self._itself = self.link(self.address)
        self._executors = KnownExecutors(env)
        self._health = Health(env, self._executors)
        self.rounds = OfferRounds(env, self._executors, self._health)
        self._around = Surroundings(
            env,
            self._executors,
            self._health,
            self._dag_scheduler,
            self._backend,
            self.link(address.MAP_OUTPUT_TRACKER),
            self.rounds.changed,
            self._task_set_finished,
        )
        # Each with its place in the order of submission.
        self._task_sets: dict[TaskSetManager, int] = {}
        self._submissions = count()
        self._by_stage: dict[int, list[TaskSetManager]] = {}
        self._on_result_threads: dict[int, Copy] = {}
        self._awaiting_loss_reason: dict[str, str] = {}
        self._revive_timer = Ticker(
            clock, env.revive_phase, env.conf[settings.REVIVE_INTERVAL], Phase.REVIVE, self._periodic_revive
        )
        self._backend.inbox.on_hold = self._revive_timer.wake_idly
        speculation = env.policies.speculation
        self._speculates = speculation.enabled and not env.master.is_local
        interval = round(speculation.interval * m.SECOND)
        self._speculation_timer = Ticker(clock, interval, interval, Phase.SPECULATION, self._periodic_speculation)

    # From the DAGScheduler

    @handles(m.SubmitTasks)
    def submit_tasks(self, message: m.SubmitTasks) -> None:
        """TSM-1."""
        manager = TaskSetManager(self._around, message.task_set)
        self.supersede(self._by_stage.setdefault(manager.stage_id, []))
        self._by_stage[manager.stage_id].append(manager)
        self._task_sets[manager] = next(self._submissions)
        self.rounds.changed[manager] = None
        self.env.bus.emit(m.TaskSetAdded, task_set=message.task_set, epoch=manager.epoch)
        self._backend.send(_REVIVE)

    def supersede(self, older: list[TaskSetManager]) -> None:
        for manager in older:
            manager.make_zombie("superseded")

    @handles(m.KillAllTaskAttempts)
    def kill_all_task_attempts(self, message: m.KillAllTaskAttempts) -> None:
        """TSM-16."""
        for manager in list(self._by_stage.get(message.stage_id, ())):
            for copy in manager.running.values():
                if copy.describe().executor_id in self._executors.by_id:
                    manager.kill(copy, message.interrupt, message.reason)
            if self.env.conf.version != "3.5":
                manager.make_zombie("killed")
                manager.maybe_finish()
            elif message.cancelled:
                manager.abort(f"stage {message.stage_id} was cancelled")
        self._wind_timers()

    @handles(m.KillTaskAttempt)
    def kill_task_attempt(self, message: m.KillTaskAttempt) -> bool:
        for manager in self._task_sets:
            if copy := manager.running.get(message.task_id):
                manager.kill(copy, True, message.reason)
                return True
        return False

    @handles(m.GetDecommissionState)
    def get_decommission_state(self, message: m.GetDecommissionState) -> m.DecommissionState | None:
        return self._executors.decommission_state(message.executor_id)

    # From the backend

    @handles(m.ResourceOffers)
    def resource_offers(self, message: m.ResourceOffers) -> list[m.LaunchTask]:
        offers, rounds, new_executor = message.offers, self.rounds, False
        for offer in offers:  # OFF-1
            if offer.executor_id not in self._executors.by_id:
                self._executors.add(offer.executor_id, offer.host)
                self._dag_scheduler.send(m.ExecutorAdded(executor_id=offer.executor_id, host=offer.host))
                new_executor = True
        if self._health.enabled:
            offers = self._health.usable(offers)
            self._revive_timer.wake(self._health.next_expiry)
        partial_placements = rounds.partial_placements
        launches = rounds.run(offers, message.full, new_executor)
        if launches or not message.full or partial_placements < rounds.partial_placements < _PARTIAL_PLACEMENT_TRIES:
            if self._speculates or not self._revive_timer.imminent:
                self._wind_timers()
        else:  # until a wait runs out, the next round would be just like this one
            self._revive_timer.wake(rounds.deadline)
            if partial_placements < rounds.partial_placements:
                self._revive_timer.wake_idly()
        return launches

    @handles(m.StatusUpdate)
    def status_update(self, update: m.StatusUpdate) -> None:
        """TSM-6."""
        executor = self._executors.by_id.get(update.executor_id)
        task_id, state = update.task_id, update.state
        copy = executor.running.get(task_id) if executor else None
        if executor is None or copy is None or copy.task is None:
            return
        if state is _RUNNING:
            copy.launching = False
            return
        del executor.running[task_id], copy.manager.running[task_id]
        self.rounds.changed[copy.manager] = None
        self._on_result_threads[task_id] = copy
        reason = _SUCCESS if state is _FINISHED else update.reason or _unstated_reason(state)
        event = _completion_event(
            {"task": copy.task, "reason": reason, "result": update.result, "finish_time": self._clock.now}
        )
        if self.env.offer_race.held is None:
            executor.result_threads.send(event)
        else:
            self.handle_task_result(event)

    @handles(m.AdmitExecutor)
    def admit_executor(self, message: m.AdmitExecutor) -> bool:
        """BE-2."""
        self._revive_timer.wake_idly()  # a round may see it before it says that it is ready
        return self._health.tracker is None or message.host not in self._health.tracker.hosts

    @handles(m.ExecutorLost)
    def executor_lost(self, loss: m.ExecutorLost) -> None:
        """TSM-13."""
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
            self._dag_scheduler.send(loss)
            self._backend.send(_REVIVE)
        self._wind_timers()

    @handles(m.WorkerRemoved)
    def worker_removed(self, message: m.WorkerRemoved) -> None:
        self._dag_scheduler.send(message)

    @handles(m.DecommissionExecutors)
    def executors_decommissioned(self, message: m.DecommissionExecutors) -> None:
        """DEC-1."""
        state = m.DecommissionState(start_time=self._clock.now, worker_host=message.worker_host)
        for executor_id in message.executor_ids:
            if executor_id in self._executors.by_id:
                self._executors.decommission(executor_id, state)
                for manager in self._task_sets:
                    manager.recompute_locality()
            self._backend.send(_REVIVE)
        self._wind_timers()

    @handles(m.Heartbeat)
    def executor_heartbeat_received(self, heartbeat: m.Heartbeat) -> None:
        if executor := self._executors.by_id.get(heartbeat.executor_id):
            for task_id, copy in executor.running.items():
                copy.manager.speculator.rates[task_id] = heartbeat.rates.get(task_id, 0)
        self._wind_timers()

    # On the result threads

    @handles(m.CompletionEvent)
    def handle_task_result(self, event: m.CompletionEvent) -> None:
        copy = self._on_result_threads.pop(event.task.task_id)
        manager, reason, result = copy.manager, event.reason, event.result
        if result is not None and result.size:
            reason = self._fetch_result(manager, event.task, result.size)
        if reason is _SUCCESS:
            manager.handle_successful_task(copy, event)
        else:
            manager.handle_failed_task(copy, reason)
            if not manager.zombie and not manager.queue.done[copy.index]:
                self._backend.send(_REVIVE)
        if self._speculates or not self._revive_timer.imminent:
            self._wind_timers(manager)

    @handles(m.NotifyPartitionCompletion)
    def handle_partition_completed(self, message: m.NotifyPartitionCompletion) -> None:
        for manager in list(self._by_stage.get(message.stage_id, ())):
            if not manager.zombie:
                manager.mark_partition_completed(message.partition)
        self._wind_timers()

    def _fetch_result(self, manager: TaskSetManager, task: m.LaunchTask, size: int) -> m.TaskEndReason:
        """TSM-10, EXE-5."""
        if not manager.can_fetch_result(size):
            return m.TaskKilled(description="the results exceed spark.driver.maxResultSize")
        if size <= self.env.conf[settings.MAX_DIRECT_RESULT_SIZE]:
            return _SUCCESS
        fetched = self.link(address.CLUSTER_MANAGER).call(m.FetchTaskResult(executor_id=task.executor_id))
        return _SUCCESS if fetched else m.TaskResultLost()

    # Timers

    @handles(m.CheckSpeculatableTasks)
    def check_speculatable_tasks(self, _: m.CheckSpeculatableTasks) -> None:
        """SPEC-1."""
        found = False
        self.rounds.started = {manager for manager in self.rounds.started if manager.running}
        as_submitted = sorted(self.rounds.started, key=self._task_sets.__getitem__)
        for manager in self.env.policies.ordering.in_pool_order(as_submitted):
            slow, next_due = manager.speculator.check(self._clock.now)
            self._speculation_timer.wake(next_due)
            for index in slow:
                found = True
                self.rounds.changed[manager] = None
                self._dag_scheduler.send(
                    m.SpeculativeTaskSubmitted(
                        stage_id=manager.stage_id,
                        stage_attempt=manager.stage_attempt,
                        index=index,
                        partition=manager.task_set.partitions[index],
                    )
                )
        if found:
            self._backend.send(_REVIVE)

    @handles(m.AbortIfUnschedulable)
    def abort_if_unschedulable(self, reminder: m.AbortIfUnschedulable) -> None:
        self._health.abort_if_overdue(reminder)
        self._wind_timers()

    def _wind_timers(self, only: TaskSetManager | None = None) -> None:
        """Something has changed, so the next periodic checks may matter."""
        if not self._revive_timer.imminent and (self.rounds.has_work or self._health.enabled):
            self._revive_timer.wake()
        unwound = self._speculates and not self._speculation_timer.imminent
        if unwound and (only is None or only.speculator.threshold() is not None):
            self._speculation_timer.wake()

    def _periodic_revive(self) -> None:
        """BE-3. Local mode has no such timer."""
        if not self.env.master.is_local:
            self.env.link(address.SCHEDULER_BACKEND, address.SCHEDULER_BACKEND).send(_REVIVE)
        if self._backend.inbox.held is not None:  # what the backend will make of it cannot be told yet
            self._revive_timer.wake_idly()

    def _periodic_speculation(self) -> None:
        if self._speculates:
            self._itself.call(m.CheckSpeculatableTasks())

    def _task_set_finished(self, manager: TaskSetManager) -> None:
        if manager in self._task_sets:
            del self._task_sets[manager]
            self.rounds.started.discard(manager)
            self._by_stage[manager.stage_id].remove(manager)
            if not self._by_stage[manager.stage_id]:
                del self._by_stage[manager.stage_id]


def _unstated_reason(state: m.TaskState) -> m.TaskEndReason:
    return m.TaskKilled() if state is m.TaskState.KILLED else m.ExceptionFailure()
