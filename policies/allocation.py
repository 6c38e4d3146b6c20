"""How many executors dynamic allocation asks for (DYN-3 to DYN-5)."""

import math

from sparksim.messages import LaunchTask, Success, TaskEndReason, TaskKilled
from sparksim.policies import settings
from sparksim.policies.conf import SparkConf

StageAttempt = tuple[int, int]


class AllocationPolicy:
    """Follows the backlog of tasks, as listener events show it, and moves the target.

    The books are kept as Spark keeps them, so a Resubmitted end counts as one running task fewer.
    """

    def __init__(self, conf: SparkConf) -> None:
        self._conf = conf
        self._slots = max(1, conf[settings.EXECUTOR_CORES] // conf[settings.TASK_CPUS])
        self.minimum = conf[settings.MIN_EXECUTORS]
        self.target = settings.initial_executors(conf)
        self.frozen = True
        self.add_time: int | None = None
        self._step = 1
        # The attempts that count, until nothing below mentions them.
        self._attempts: dict[StageAttempt, None] = {}
        self._tasks: dict[StageAttempt, int] = {}
        self._running: dict[StageAttempt, int] = {}
        self._started: dict[StageAttempt, set[int]] = {}
        self._marked: dict[StageAttempt, set[int]] = {}
        self._speculating: set[StageAttempt] = set()
        self._unschedulable: set[StageAttempt] = set()

    def stage_submitted(self, attempt: StageAttempt, tasks: int, now: int) -> None:
        self.frozen = False
        self._attempts[attempt] = None
        self._tasks[attempt] = tasks
        self._backlogged(now)

    def stage_completed(self, attempt: StageAttempt) -> None:
        for books in (self._tasks, self._started, self._marked):
            books.pop(attempt, None)
        self._speculating.discard(attempt)
        self._forget_if_unused(attempt)
        if not (self._tasks or self._marked or self._speculating):
            self._queue_empty()

    def task_marked(self, attempt: StageAttempt, index: int, now: int) -> None:
        self._marked.setdefault(attempt, set()).add(index)
        self._backlogged(now)

    def task_started(self, task: LaunchTask) -> None:
        attempt = task.stage_id, task.stage_attempt
        self._running[attempt] = self._running.get(attempt, 0) + 1
        if task.speculative:
            self._speculating.add(attempt)
            self._marked.get(attempt, set()).discard(task.index)
        else:
            self._started.setdefault(attempt, set()).add(task.index)
        if not self._has_pending():
            self._queue_empty()

    def task_ended(self, task: LaunchTask, reason: TaskEndReason, now: int) -> None:
        attempt = task.stage_id, task.stage_attempt
        if attempt in self._running:
            self._running[attempt] -= 1
            if not self._running[attempt]:
                del self._running[attempt]
                self._forget_if_unused(attempt)
        if isinstance(reason, Success):
            self._marked.get(attempt, set()).discard(task.index)
        elif not isinstance(reason, TaskKilled):
            if not self._has_pending():
                self._backlogged(now)
            if not task.speculative:
                self._started.get(attempt, set()).discard(task.index)

    def unschedulable(self, attempt: StageAttempt, now: int) -> None:
        self._unschedulable.add(attempt)
        self._backlogged(now)

    def schedulable_again(self, attempt: StageAttempt) -> None:
        self._unschedulable.discard(attempt)
        self._forget_if_unused(attempt)

    def needed(self, executors: int) -> int:
        """DYN-3."""
        ratio, attempts = self._conf[settings.ALLOCATION_RATIO], self._attempts
        marked = sum(len(self._marked.get(attempt, ())) for attempt in attempts)
        tasks = marked + sum(self._pending(attempt) + self._running.get(attempt, 0) for attempt in attempts)
        needed = math.ceil(tasks * ratio / self._slots)
        if needed == 1 and self._slots > 1 and marked:
            needed = 2
        if unschedulable := len(self._unschedulable.intersection(attempts)):
            needed = max(needed, executors + math.ceil(unschedulable * ratio / self._slots))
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

    def _pending(self, attempt: StageAttempt) -> int:
        return self._tasks.get(attempt, 0) - len(self._started.get(attempt, ()))

    def _has_pending(self) -> bool:
        return any(self._pending(attempt) > 0 or self._marked.get(attempt) for attempt in reversed(self._attempts))

    def _forget_if_unused(self, attempt: StageAttempt) -> None:
        books = (self._running, self._tasks, self._marked, self._started, self._speculating)
        if not any(attempt in book for book in books):
            self._attempts.pop(attempt, None)

    def _backlogged(self, now: int) -> None:
        if self.add_time is None:
            self.add_time = now + self._conf[settings.BACKLOG_TIMEOUT]

    def _queue_empty(self) -> None:
        self.add_time = None
        self._step = 1
