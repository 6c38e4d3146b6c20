"""Spark's DAGScheduler: one event loop, one event at a time.

From callers: JobSubmitted, MapStageSubmitted, JobAborted, JobCancelled, StageCancelled, JobGroupCancelled,
    JobTagCancelled, AllJobsCancelled. From its own timer: ResubmitFailedStages.
From the TaskScheduler: BeginEvent, CompletionEvent, TaskSetFailed, SpeculativeTaskSubmitted, UnschedulableTaskSet*,
    ExecutorAdded, ExecutorLost, WorkerRemoved.
To the TaskScheduler: SubmitTasks, KillAllTaskAttempts, NotifyPartitionCompletion, GetDecommissionState.
To the backend: GetMaxConcurrentTasks. The MapOutputTracker, BlockManagerMaster and OutputCommitCoordinator keep its
    records, and list what it sends them.
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from sparksim import messages as m
from sparksim.actors.dag.barrier import BarrierUnsupportedError, TooFewSlotsError
from sparksim.actors.dag.lifecycle import Lifecycle
from sparksim.actors.dag.recovery import Recovery
from sparksim.actors.dag.rollback import Rollback, cannot_roll_back
from sparksim.actors.dag.stage import ActiveJob, ResultStage, ShuffleMapStage, Stage
from sparksim.actors.runtime import Environment, Phase, SimActor, address, handles
from sparksim.actors.runtime.refs import QuickRef
from sparksim.policies import settings
from sparksim.policies.resources import ProfileError

_register_map_output = m.builder(m.RegisterMapOutput)
_RELAYED: dict[type[m.Message], type[m.Event]] = {
    m.SpeculativeTaskSubmitted: m.SparkListenerSpeculativeTaskSubmitted,
    m.UnschedulableTaskSetAdded: m.SparkListenerUnschedulableTaskSetAdded,
    m.UnschedulableTaskSetRemoved: m.SparkListenerUnschedulableTaskSetRemoved,
}


class _AwaitingSlots(NamedTuple):
    """A barrier job for which the cluster has too few slots, and which will be checked again."""

    job: m.JobSubmitted
    failed_checks: int
    cancelled: bool = False


class DAGScheduler(SimActor):
    """Cuts jobs into stages, releases each when its inputs exist, and reruns what was lost."""

    role = address.DAG_SCHEDULER

    def __init__(self, env: Environment) -> None:
        super().__init__(env)
        self._bus = env.bus
        self._clock = env.dispatcher
        # A notice sent through these arrives before the next attempt can be submitted, which in Spark takes far longer.
        self._result_threads = QuickRef(self.address, env.inbox(address.TASK_SCHEDULER))
        self._tracker = self.ref(address.MAP_OUTPUT_TRACKER)
        self._commits = self.ref(address.COMMIT_COORDINATOR)
        self.lifecycle = env.class_for(Lifecycle)(env, self._before_attempt)
        self.recovery = env.class_for(Recovery)(env, self.lifecycle)
        self.rollback = env.class_for(Rollback)(env, self.lifecycle, self.recovery)
        self._stages = self.lifecycle.graph.stages
        self._barred_groups: deque[str] = deque(maxlen=env.conf[settings.CANCELLED_GROUPS_TO_TRACK])
        self._awaiting_slots: dict[int, _AwaitingSlots] = {}

    def _before_attempt(self, stage: Stage) -> None:
        self.rollback.before_attempt(stage)

    # Jobs

    @handles(m.JobSubmitted)
    def handle_job_submitted(self, job: m.JobSubmitted) -> None:
        waited = self._awaiting_slots.pop(job.job_id, None)
        if waited and waited.cancelled:
            return
        if job.properties.group in self._barred_groups:
            self._refuse(job, "cancelled", f"its group {job.properties.group} was cancelled")
            return
        try:
            stage = self.lifecycle.graph.create_result_stage(job.rdd, job.partitions, job.action, job.job_id)
        except TooFewSlotsError as error:
            self._await_slots(job, waited.failed_checks + 1 if waited else 1, error)
        except (BarrierUnsupportedError, ProfileError) as error:
            self._refuse(job, "failed", str(error))
        else:
            self.lifecycle.start_job(ActiveJob(job, stage))

    @handles(m.MapStageSubmitted)
    def handle_map_stage_submitted(self, job: m.MapStageSubmitted) -> None:
        try:
            stage = self.lifecycle.graph.get_or_create_map_stage(job.shuffle, job.job_id)
        except (BarrierUnsupportedError, ProfileError) as error:
            self._refuse(job, "failed", str(error))
        else:
            self.lifecycle.start_job(ActiveJob(job, stage))

    def _await_slots(self, job: m.JobSubmitted, failed_checks: int, error: TooFewSlotsError) -> None:
        """Tries a barrier job again later, as executors may yet come, and refuses it after too many tries (BAR-2)."""
        self._bus.emit(m.BarrierCheckFailed, job_id=job.job_id, tasks=error.tasks, slots=error.slots)
        if failed_checks > self.env.conf[settings.BARRIER_CHECK_MAX_FAILURES]:
            self._refuse(job, "failed", str(error))
            return
        due = self._clock.now + self.env.conf[settings.BARRIER_CHECK_INTERVAL]
        self._clock.schedule(due, Phase.TIMER, self.ref(self.address).tell, job)
        self._awaiting_slots[job.job_id] = _AwaitingSlots(job, failed_checks)

    def _refuse(self, job: m.JobRequest, status: m.JobStatus, error: str) -> None:
        self._bus.emit(m.JobRefused, job_id=job.job_id, status=status, error=error)
        if job.listener:
            job.listener(m.JobOutcome(job_id=job.job_id, status=status, error=error))

    @handles(m.JobAborted)
    def handle_job_aborted(self, message: m.JobAborted) -> None:
        if job := self.lifecycle.jobs.get(message.job_id):
            self.lifecycle.fail_job(job, "failed", "it failed for a cause that is not modelled")

    # Cancellation (CAN-1, CAN-3)

    @handles(m.JobCancelled)
    def handle_job_cancellation(self, message: m.JobCancelled) -> None:
        self._cancel(lambda job_id, _: job_id == message.job_id, "the job was cancelled")

    @handles(m.StageCancelled)
    def handle_stage_cancellation(self, message: m.StageCancelled) -> None:
        if stage := self._stages.get(message.stage_id):
            job_ids = set(stage.job_ids)
            self._cancel(lambda job_id, _: job_id in job_ids, f"{stage} was cancelled")

    @handles(m.JobGroupCancelled)
    def handle_job_group_cancelled(self, message: m.JobGroupCancelled) -> None:
        bars = message.cancel_future_jobs and self.env.conf.rules.cancels_unstarted_jobs
        if bars and message.group not in self._barred_groups:
            self._barred_groups.append(message.group)
        self._cancel(lambda _, job: job.group == message.group, f"its group {message.group} was cancelled")

    @handles(m.JobTagCancelled)
    def handle_job_tag_cancelled(self, message: m.JobTagCancelled) -> None:
        self._cancel(lambda _, job: message.tag in job.tags, f"jobs tagged {message.tag} were cancelled")

    @handles(m.AllJobsCancelled)
    def handle_all_jobs_cancelled(self, _: m.AllJobsCancelled) -> None:
        self._cancel(lambda _, __: True, "all jobs were cancelled")

    def _cancel(self, matches: Callable[[int, m.JobProperties], bool], reason: str) -> None:
        for job_id in sorted(self.lifecycle.jobs.keys() | self._awaiting_slots.keys()):
            if job := self.lifecycle.jobs.get(job_id):
                if matches(job_id, job.properties):
                    self.lifecycle.fail_job(job, "cancelled", reason)
            elif matches(job_id, self._awaiting_slots[job_id].job.properties):
                self._cancel_unstarted(self._awaiting_slots[job_id], reason)

    def _cancel_unstarted(self, waiting: _AwaitingSlots, reason: str) -> None:
        """Lets go of the stages that the job has built. Its next check still comes, and is ignored (BAR-2)."""
        if self.env.conf.rules.cancels_unstarted_jobs and not waiting.cancelled:
            self._awaiting_slots[waiting.job.job_id] = waiting._replace(cancelled=True)
            self.lifecycle.leave_stages(waiting.job.job_id)
            self._refuse(waiting.job, "cancelled", reason)

    # Tasks

    @handles(m.BeginEvent)
    def handle_begin_event(self, event: m.BeginEvent) -> None:
        self._bus.post(event)
        if m.SparkListenerTaskStart in self._bus.wanted:
            self._bus.post(m.SparkListenerTaskStart(time=self._clock.now, task=event.task))

    @handles(*_RELAYED)
    def relay_to_listeners(self, message: m.Message) -> None:
        self._bus.emit(_RELAYED[type(message)], **dict(message))

    @handles(m.TaskSetFailed)
    def handle_task_set_failed(self, message: m.TaskSetFailed) -> None:
        """An aborted task set aborts its stage, which is not retried (CAN-5)."""
        if stage := self._stages.get(message.stage_id):
            self.lifecycle.abort_stage(stage, message.reason)

    @handles(m.CompletionEvent)
    def handle_task_completion(self, event: m.CompletionEvent) -> None:
        """Posts the task's end to listeners and, unless its stage is forgotten, applies it to the stage (DAG-15)."""
        task, reason = event.task, event.reason
        succeeded = type(reason) is m.Success
        if not succeeded:
            self._commits.ask(event)
        self._bus.post(event)
        if m.SparkListenerTaskEnd in self._bus.wanted:
            self._bus.emit(m.SparkListenerTaskEnd, task=task, reason=reason, finish_time=event.finish_time)
        stage = self._stages.get(task.stage_id)
        if stage is None:
            return
        if not succeeded:
            self._task_failed(task, stage, reason)
            return
        outdated = self.rollback.is_outdated(task, stage)
        if task.stage_attempt < stage.latest_attempt and self.rollback.stands_for_later_attempts(task, stage):
            self.notify_partition_completion(m.NotifyPartitionCompletion(stage_id=stage.id, partition=task.partition))
        if isinstance(stage, ShuffleMapStage):
            self._map_task_succeeded(event, stage, outdated)
        elif isinstance(stage, ResultStage) and task.partition in stage.unfinished:
            self._result_task_succeeded(event, stage, outdated)

    def notify_partition_completion(self, notice: m.NotifyPartitionCompletion) -> None:
        """Tells the live task set that an older attempt has done one of its partitions (DAG-16)."""
        self._result_threads.tell(notice)

    def _map_task_succeeded(self, event: m.CompletionEvent, stage: ShuffleMapStage, outdated: bool) -> None:
        """Registers the output unless it is stale, and completes the stage once nothing is pending (DAG-18)."""
        task = event.task
        if outdated:
            self._bus.emit(m.MapOutputDropped, task=task, cause="rolled_back")
        else:
            stage.pending.discard(task.partition)
            if task.epoch <= self.recovery.failure_epochs.get(task.executor_id, -1):
                self._bus.emit(m.MapOutputDropped, task=task, cause="stale_epoch")
            elif self._tracker.ask(
                _register_map_output(task=task, status=result.map_status if (result := event.result) else None)
            ):
                self.rollback.checksum_changed(task, stage)
        if not stage.pending and stage in self.lifecycle.running:
            self.lifecycle.complete_map_stage(stage)

    def _result_task_succeeded(self, event: m.CompletionEvent, stage: ResultStage, outdated: bool) -> None:
        """Takes a partition's first result, and ends the job with its last partition (DAG-17).

        A result computed from data that has since been rolled back aborts the stage (DET-5).
        """
        if outdated:
            self.lifecycle.abort_stage(stage, cannot_roll_back(stage))
            return
        partition = event.task.partition
        del stage.unfinished[partition]
        if stage.action.function:
            stage.values[partition] = event.result and event.result.value
        if m.ResultAccepted in self._bus.wanted:
            self._bus.emit(m.ResultAccepted, job_id=stage.first_job, task=event.task)
        if not stage.unfinished:
            self.lifecycle.complete_result_stage(stage)

    def _task_failed(self, task: m.LaunchTask, stage: Stage, reason: m.TaskEndReason) -> None:
        if isinstance(reason, m.FetchFailed):
            self._fetch_failed(task, stage, reason)
            return
        if isinstance(reason, m.Resubmitted) and isinstance(stage, ShuffleMapStage):
            self.handle_resubmitted_failure(task, stage)
        if stage.rdd.in_barrier_stage:
            self.recovery.barrier_task_failed(task, stage, reason)

    def handle_resubmitted_failure(self, task: m.LaunchTask, stage: ShuffleMapStage) -> None:
        """The task set reruns a map task whose output was lost, so the stage waits for it again (DAG-21)."""
        stage.pending.add(task.partition)
        self._bus.emit(m.PartitionPendingAgain, task=task)

    def _fetch_failed(self, task: m.LaunchTask, stage: Stage, failure: m.FetchFailed) -> None:
        """Fails the attempt and blames the source, unless a newer attempt has already started (FET-1, FET-2)."""
        latest = self.recovery.is_latest_attempt(task, stage)
        if latest:
            map_stage = self.lifecycle.graph.map_stages[failure.shuffle_id]
            if self.recovery.fail_attempt_on_fetch(task, stage, failure):
                self.rollback.after_fetch_failure(map_stage)
            self.recovery.blame_source(task, failure)
        self._bus.emit(m.FetchFailureHandled, task=task, reason=failure, ignored=not latest)

    # Losses

    @handles(m.ResubmitFailedStages)
    def resubmit_failed_stages(self, _: m.ResubmitFailedStages) -> None:
        self.recovery.resubmit_failed_stages()

    @handles(m.ExecutorAdded)
    def handle_executor_added(self, message: m.ExecutorAdded) -> None:
        self.recovery.executor_added(message.executor_id)

    @handles(m.ExecutorLost)
    def handle_executor_lost(self, message: m.ExecutorLost) -> None:
        self.recovery.executor_lost(message)

    @handles(m.WorkerRemoved)
    def handle_worker_removed(self, message: m.WorkerRemoved) -> None:
        self.recovery.worker_removed(message.host)
