"""Spark's TaskSetManager: launching, retrying and aborting the tasks of one stage attempt."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from sparksim import messages as m
from sparksim.actors.runtime import Environment, SimRef
from sparksim.actors.tasks.delay import DelayScheduling
from sparksim.actors.tasks.executors import KnownExecutor, KnownExecutors
from sparksim.actors.tasks.health import Health
from sparksim.actors.tasks.shortcuts import Refusals
from sparksim.actors.tasks.speculator import Speculator
from sparksim.actors.tasks.task_info import TaskInfo
from sparksim.actors.tasks.task_queue import Choice, TaskQueue
from sparksim.policies import settings
from sparksim.policies.view import as_time, as_truth

_launch_task: Callable[..., m.LaunchTask] = m.builder(m.LaunchTask)
_begin_event = m.builder(m.BeginEvent)
_new = tuple.__new__  # twice as fast as a named tuple's own constructor


@dataclass(frozen=True)
class Surroundings:
    """What all the task sets of one TaskScheduler share."""

    env: Environment
    executors: KnownExecutors
    health: Health
    dag_scheduler: SimRef
    backend: SimRef
    map_output_tracker: SimRef
    # The task sets whose place in the order may have changed since the last round.
    changed: dict["TaskSetManager", None]
    # The task sets in which the next check may find a slow task.
    started: set["TaskSetManager"]
    refusals: Refusals
    finished: Callable[["TaskSetManager"], None]


class TaskSetManager:
    """A task is known by its index in the set, and each launch of it, a copy, by a task id.

    The set becomes a zombie when it is to launch nothing more: every task is done, a fetch has failed, it is aborted or
    killed, or a newer attempt of the stage has come. Copies that are running carry on, and the set is finished when the
    last of them ends.
    """

    def __init__(self, around: Surroundings, task_set: m.TaskSet) -> None:
        env = around.env
        self._around = around
        self._bus = env.bus
        self._clock = env.dispatcher
        self._retry = env.policies.retry
        self._dag_scheduler = around.dag_scheduler
        self._changed = around.changed
        self.task_set = task_set
        self.profile = env.profiles[task_set.profile]
        self.stage_id = task_set.stage_id
        self.stage_attempt = task_set.stage_attempt
        self.partitions, self.barrier, self._binary = task_set.partitions, task_set.barrier, task_set.binary
        self.epoch = around.map_output_tracker.ask(m.GetEpoch()) or 0  # all its tasks carry this epoch (EPO-2)
        self.num_tasks = len(task_set.partitions)
        self.num_done = 0
        self.zombie = False
        # By task id: the copies that hold a slot, and those whose end has not been handled. A copy whose result waits
        # on a result thread is no longer `running`, but still `unsettled`.
        self.running: dict[int, m.LaunchTask] = {}
        self.unsettled: dict[int, m.LaunchTask] = {}
        # The copies that have not yet reported that they run, and those that lost to another copy of their task.
        self.launching: set[int] = set()
        self.killed_by_other_attempt: set[int] = set()
        self.queue = queue = TaskQueue(env, task_set, around.executors, around.health.new_excludelist())
        self.delay = DelayScheduling(
            queue.regular, queue.copies, queue.done, around.executors, self._wait_at, self._clock.now
        )
        self.speculator = Speculator(self, env.policies.speculation, around.executors)
        self._relaunched: set[int] = set()
        self._failures: defaultdict[int, int] = defaultdict(int)
        # Only an index, made at the first loss: the launches on each executor that is still there, oldest first.
        self._launches_on: defaultdict[str, list[TaskInfo]] | None = None
        self._result_size = 0

    def __repr__(self) -> str:
        return f"TaskSet_{self.stage_id}.{self.stage_attempt}"

    @property
    def num_running(self) -> int:
        return len(self.running)

    @property
    def schedulable(self) -> bool:
        return not self.zombie and bool(self.queue.regular.all or self.queue.speculative.all)

    def announce(self, kind: type[m.Event], **fields: object) -> None:
        self._bus.emit(kind, stage_id=self.stage_id, stage_attempt=self.stage_attempt, **fields)

    def launch(
        self, choice: Choice, executor: KnownExecutor, task_id: int, resources: m.Resources = ()
    ) -> m.LaunchTask:
        """Records a new copy, which counts as launching until its executor reports it running (TSM-6)."""
        index, queue = choice.index, self.queue
        earlier, now = queue.last_launch[index], self._clock.now
        attempt = earlier.attempt + 1 if earlier else 0
        facts = task_id, index, attempt, executor.id, executor.host, choice.locality, choice.speculative, now, earlier
        task, info = self._describe(facts, resources), _new(TaskInfo, facts)
        if attempt:
            self._relaunched.add(index)
        queue.copies[index] += 1
        queue.last_launch[index] = info
        if self._launches_on is not None:
            self._launches_on[executor.id].append(info)
        self.running[task_id] = self.unsettled[task_id] = task
        self.launching.add(task_id)
        executor.running[task_id] = self
        if m.TaskLaunched in self._bus.wanted:
            self._bus.emit(m.TaskLaunched, task=task)
        self._dag_scheduler.tell(_begin_event(task=task))
        return task

    def has_ended(self, task: m.LaunchTask) -> bool:
        """A copy may be failed by an executor loss while its own result waits on a result thread."""
        return task.task_id not in self.unsettled

    def handle_successful_task(self, event: m.CompletionEvent) -> None:
        """The first copy to succeed wins and kills the others; one that finishes anyway counts as killed (TSM-8)."""
        if self.has_ended(task := event.task):
            return
        index, done = task.index, self.queue.done
        if done[index] and task.task_id in self.killed_by_other_attempt:
            if self.task_set.shuffle_id is not None and self._around.env.conf.rules.late_copy_moves_epoch:
                self._around.map_output_tracker.ask(m.IncrementEpoch())
            self.handle_failed_task(task, m.TaskKilled(description="another attempt succeeded first"))
            return
        self._end(task, event.reason)
        if self.speculator.enabled:
            self.speculator.successes.add(self._clock.now - task.launch_time)
            self._around.started.add(self)
        if index in self._relaunched:
            self._kill_siblings(index)
        if not done[index]:
            self._mark_done(index)
        if event.finish_time != self._clock.now:
            event = event.model_copy(update={"finish_time": self._clock.now})
        self._dag_scheduler.tell(event)
        if self.zombie:
            self.maybe_finish()

    def handle_failed_task(self, task: m.LaunchTask, reason: m.TaskEndReason) -> None:
        """Queues the task again, unless it has failed too often or its failure stops the whole set (TSM-9)."""
        if self.has_ended(task):
            return
        index, queue = task.index, self.queue
        self._end(task, reason)
        if self.running.pop(task.task_id, None):  # lost with its executor, with no status update
            self._changed[self] = None
        queue.copies[index] -= 1
        if isinstance(reason, m.FetchFailed):
            self.make_zombie("fetch_failed")
            if not queue.done[index]:
                self._mark_done(index)
            self._around.health.fetch_failed(reason)
        if self.barrier:
            self.make_zombie("barrier_failed")
        self._dag_scheduler.tell(m.CompletionEvent(task=task, reason=reason, finish_time=self._clock.now))
        which = f"partition {task.partition} of stage {self.stage_id}.{self.stage_attempt}"
        if isinstance(reason, m.ExceptionFailure) and reason.fatal:
            self.abort(f"{which} failed in a way that no retry can mend: {reason.describe()}")
            return
        if not self.zombie and as_truth(self._retry.counts(reason), self._retry, "counts"):
            self._around.health.task_failed(self, task)
            self._failures[index] += 1
            failures = self._failures[index]
            if as_truth(self._retry.gives_up(task, failures), self._retry, "gives_up"):
                times = "once" if failures == 1 else f"{failures} times"
                self.abort(f"{which} failed {times}, last on executor {task.executor_id} with {reason.describe()}")
                return
        if not queue.done[index]:
            self.requeue(index)
        self.maybe_finish()

    def can_fetch_result(self, size: int) -> bool:
        """Counts a result against spark.driver.maxResultSize, and aborts past it (TSM-10)."""
        limit = self._around.env.conf[settings.MAX_RESULT_SIZE]
        self._result_size += size
        if limit and self._result_size > limit:
            self.abort(f"the results of stage {self.stage_id} exceed spark.driver.maxResultSize ({limit} bytes)")
            return False
        return True

    def mark_partition_completed(self, partition: int) -> None:
        """Marks done a partition that an older attempt finished, and leaves any running copy of it alone (TSM-12)."""
        index = self._index_of.get(partition)
        if index is not None and not self.queue.done[index]:
            self.announce(m.PartitionCompleted, partition=partition)
            self._mark_done(index)
            self._around.started.add(self)
            self.maybe_finish()

    def executor_lost(self, executor_id: str, host: str, reason: m.ExecutorLossReason) -> None:
        """Reruns the done map tasks whose output went with it, and fails its running copies (TSM-14, TSM-15)."""
        launches = self._launches_by_executor().pop(executor_id, ())
        if self.loses_outputs(reason):
            for launch in launches:
                if self.held_output(launch) and not self._was_migrated(self._describe(launch), host, reason):
                    self._resubmit(self._describe(launch))
        for launch in launches:
            if task := self.unsettled.get(launch.task_id):
                blamed = reason.caused_by_app and task.task_id not in self.launching
                lost = m.ExecutorLostFailure(
                    executor_id=executor_id, caused_by_app=blamed, description=reason.description
                )
                self.handle_failed_task(task, lost)
        self.recompute_locality()

    def loses_outputs(self, reason: m.ExecutorLossReason) -> bool:
        """Whether such a loss takes map outputs with it, so that this set must run their tasks again (TSM-14)."""
        host_stays = not isinstance(reason, m.ExecutorDecommission)
        files_go = not settings.outputs_outlive_executors(self._around.env.conf, host_stays=host_stays)
        return files_go and self.task_set.shuffle_id is not None and not self.zombie

    def held_output(self, launch: TaskInfo) -> bool:
        """Whether Spark thinks that this copy wrote its task's output (TSM-14).

        It asks only that the copy has ended, was not killed for another, and that the task is done. So a copy that
        failed can pass too.
        """
        ended, outrun = launch.task_id not in self.unsettled, launch.task_id in self.killed_by_other_attempt
        return ended and bool(self.queue.done[launch.task_index]) and not outrun

    def recompute_locality(self) -> None:
        if not self.zombie:
            self.delay.recompute()
            self._around.refusals.until.pop(self, None)

    def requeue(self, index: int) -> None:
        if not self.zombie:
            self.queue.add(index)
            self.speculator.task_requeued(index)
            self._changed[self] = None
            self.announce(m.TaskRequeued, index=index, partition=self.partitions[index])

    def kill(self, task: m.LaunchTask, reason: str, *, interrupt: bool) -> None:
        self._around.backend.tell(
            m.KillTask(task_id=task.task_id, executor_id=task.executor_id, interrupt=interrupt, reason=reason)
        )

    def abort(self, reason: str) -> None:
        """Gives up on the task set, and tells the DAGScheduler, which aborts the stage (TSM-10, CAN-5)."""
        self._dag_scheduler.tell(
            m.TaskSetFailed(stage_id=self.stage_id, stage_attempt=self.stage_attempt, reason=reason)
        )
        self.make_zombie("aborted")
        self.maybe_finish()

    def make_zombie(self, cause: m.ZombieCause) -> None:
        if not self.zombie:
            self.zombie = True
            self._changed[self] = None
            self.announce(m.TaskSetZombie, cause=cause)

    def maybe_finish(self) -> None:
        """A zombie leaves with its last running copy, and only a complete set reports its failures (TSM-11, EXC-3)."""
        if self.zombie and not self.running:
            self._around.finished(self)
            if self.num_done == self.num_tasks:
                self._around.health.task_set_succeeded(self)

    @cached_property
    def _index_of(self) -> dict[int, int]:
        return {partition: index for index, partition in enumerate(self.task_set.partitions)}

    def _launches_by_executor(self) -> dict[str, list[TaskInfo]]:
        if self._launches_on is None:
            self._launches_on = defaultdict(list)
            for launch in sorted(each for last in self.queue.last_launch if last for each in last.and_earlier()):
                self._launches_on[launch.executor_id].append(launch)
        return self._launches_on

    def _describe(self, launch: tuple[Any, ...], resources: m.Resources = ()) -> m.LaunchTask:
        """From the fields of a TaskInfo."""
        task_id, index, attempt, executor_id, host, locality, speculative, launch_time, _ = launch
        return _launch_task(
            task_id,
            self.stage_id,
            self.stage_attempt,
            index,
            self.partitions[index],
            attempt,
            executor_id,
            host,
            locality,
            speculative,
            launch_time,
            self.epoch,
            self._binary,
            self.profile.id,
            resources,
        )

    def _end(self, task: m.LaunchTask, reason: m.TaskEndReason) -> None:
        wanted = self._bus.wanted
        if m.SpeculationReviewed in wanted and not task.speculative:
            self._bus.post(self.speculator.review(task, self._clock.now))
        if m.TaskSettled in wanted:
            self._bus.emit(m.TaskSettled, task=task, reason=reason)
        self.unsettled.pop(task.task_id, None)

    def _mark_done(self, index: int) -> None:
        self.queue.done[index] = True
        self.num_done += 1
        if self.queue.marked or not self.queue.copies[index]:  # it may have been all that the set had to launch
            self._changed[self] = None
        if self._failures:
            self._failures.pop(index, None)
        if self.num_done == self.num_tasks:
            self.make_zombie("all_done")

    def _kill_siblings(self, index: int) -> None:
        last = self.queue.last_launch[index]
        for launch in last.and_earlier() if last else ():
            if sibling := self.unsettled.get(launch.task_id):
                self.killed_by_other_attempt.add(sibling.task_id)
                self.kill(sibling, "another attempt succeeded", interrupt=True)

    def _resubmit(self, task: m.LaunchTask) -> None:
        """Takes back a task that was done, as its output has gone, and tells the DAGScheduler."""
        self.queue.done[task.index] = False
        self.queue.copies[task.index] -= 1
        self.num_done -= 1
        self._bus.emit(m.TaskSettled, task=task, reason=m.Resubmitted())
        self.requeue(task.index)
        self._dag_scheduler.tell(m.CompletionEvent(task=task, reason=m.Resubmitted(), finish_time=self._clock.now))

    def _was_migrated(self, task: m.LaunchTask, host: str, reason: m.ExecutorLossReason) -> bool:
        if not isinstance(reason, m.ExecutorDecommission) or self.task_set.shuffle_id is None:
            return False
        status = self._around.map_output_tracker.ask(
            m.GetMapOutputLocation(shuffle_id=self.task_set.shuffle_id, map_index=task.partition, task_id=task.task_id)
        )
        return status is not None and status.host != host

    def _wait_at(self, level: m.TaskLocality) -> int:
        policy = self._around.env.policies.locality
        return round(as_time(policy.wait(self, level), policy, "wait"))
