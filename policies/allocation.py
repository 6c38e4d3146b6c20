"""How many executors dynamic allocation asks for (DYN-3 to DYN-5)."""

import math
from dataclasses import dataclass, field

from sparksim.messages import LaunchTask, Resubmitted, Success, TaskEndReason, TaskKilled
from sparksim.policies import settings
from sparksim.policies.conf import SparkConf

StageAttempt = tuple[int, int]


@dataclass
class _Attempt:
    tasks: int
    started: set[int] = field(default_factory=set)
    marked: set[int] = field(default_factory=set)


class AllocationPolicy:
    """Follows the backlog of tasks, as listener events show it, and moves the target."""

    def __init__(self, conf: SparkConf) -> None:
        self._conf = conf
        self._slots = max(1, conf[settings.EXECUTOR_CORES] // conf[settings.TASK_CPUS])
        self.minimum = conf[settings.MIN_EXECUTORS]
        self.target = settings.initial_executors(conf)
        self.frozen = True
        self.add_time: int | None = None
        self.unschedulable: set[StageAttempt] = set()
        self._step = 1
        self._attempts: dict[StageAttempt, _Attempt] = {}
        self._pending = 0
        self._marked = 0
        self._running = 0

    def stage_submitted(self, attempt: StageAttempt, tasks: int, now: int) -> None:
        self.frozen = False
        self._attempts[attempt] = _Attempt(tasks)
        self._pending += tasks
        self.backlogged(now)

    def stage_completed(self, attempt: StageAttempt) -> None:
        if ended := self._attempts.pop(attempt, None):
            self._pending -= ended.tasks - len(ended.started)
            self._marked -= len(ended.marked)
        self.unschedulable.discard(attempt)
        if not self._attempts:
            self._queue_empty()

    def task_marked(self, attempt: StageAttempt, index: int, now: int) -> None:
        if (state := self._attempts.get(attempt)) and index not in state.marked:
            state.marked.add(index)
            self._marked += 1
        self.backlogged(now)

    def task_started(self, task: LaunchTask) -> None:
        self._running += 1
        if state := self._attempts.get((task.stage_id, task.stage_attempt)):
            if task.speculative:
                self._unmark(state, task.index)
            elif task.index not in state.started:
                state.started.add(task.index)
                self._pending -= 1
        if not self._pending and not self._marked:
            self._queue_empty()

    def task_ended(self, task: LaunchTask, reason: TaskEndReason, now: int) -> None:
        if not isinstance(reason, Resubmitted):
            self._running -= 1
        state = self._attempts.get((task.stage_id, task.stage_attempt))
        if isinstance(reason, Success):
            if state:
                self._unmark(state, task.index)
        elif not isinstance(reason, TaskKilled):
            if not self._pending and not self._marked:
                self.backlogged(now)
            if state and not task.speculative and task.index in state.started:
                state.started.remove(task.index)
                self._pending += 1

    def backlogged(self, now: int) -> None:
        if self.add_time is None:
            self.add_time = now + self._conf[settings.BACKLOG_TIMEOUT]

    def needed(self, executors: int) -> int:
        """DYN-3."""
        ratio = self._conf[settings.ALLOCATION_RATIO]
        needed = math.ceil((self._pending + self._marked + self._running) * ratio / self._slots)
        if needed == 1 and self._slots > 1 and self._marked:
            needed = 2
        if self.unschedulable:
            needed = max(needed, executors + math.ceil(len(self.unschedulable) * ratio / self._slots))
        return needed

    def update(self, executors: int, now: int) -> bool:
        """DYN-5. Returns whether the target moved."""
        if self.frozen:
            return False
        before, needed = self.target, self.needed(executors)
        if needed < before:
            self.target = max(needed, self.minimum)
            self._step = 1
        elif self.add_time is not None and now >= self.add_time:
            wanted = min(max(before, executors) + self._step, needed, self._conf[settings.MAX_EXECUTORS])
            self.target = max(wanted, self.minimum)
            self._step = self._step * 2 if self.target - before == self._step else 1
            if self.target > before:
                self.add_time = now + self._conf[settings.SUSTAINED_BACKLOG_TIMEOUT]
        return self.target != before

    def _unmark(self, state: _Attempt, index: int) -> None:
        if index in state.marked:
            state.marked.remove(index)
            self._marked -= 1

    def _queue_empty(self) -> None:
        self.add_time = None
        self._step = 1
