"""How many executors dynamic allocation asks for (DYN-3 to DYN-5)."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from sparksim.messages import LaunchTask, Success, TaskEndReason, TaskKilled
from sparksim.policies import settings
from sparksim.policies.conf import SparkConf
from sparksim.policies.resources import executor_slots

StageAttempt = tuple[int, int]


@dataclass
class _Books:
    """One stage attempt. It counts from its submission until it has completed and its last task has ended."""

    counts: bool = False
    tasks: int = 0
    running: int = 0
    started: set[int] = field(default_factory=set)
    marked: set[int] = field(default_factory=set)
    # A task has started. If one does so after the attempt has completed, Spark never closes its books.
    touched: bool = False
    unschedulable: bool = False


class AllocationPolicy:
    """Follows the backlog of tasks, as listener events show it, and moves the target.

    The books are kept as Spark keeps them, so a Resubmitted end counts as one running task fewer.
    """

    def __init__(self, conf: SparkConf) -> None:
        self._conf = conf
        self._slots = executor_slots(conf)
        self.minimum = conf[settings.MIN_EXECUTORS]
        self.target = settings.initial_executors(conf)
        self.frozen = True
        self.add_time: int | None = None
        self._step = 1
        self._books: dict[StageAttempt, _Books] = {}
        self._open: set[StageAttempt] = set()
        # Sums over the attempts that count, kept up to date so that no check reads them all.
        self._load = self._marked = self._backlogs = self._unschedulable = 0

    def stage_submitted(self, attempt: StageAttempt, tasks: int, now: int) -> None:
        self.frozen = False
        self._open.add(attempt)
        with self._entry(attempt) as books:
            books.counts, books.tasks = True, tasks
        self._backlogged(now)

    def stage_completed(self, attempt: StageAttempt) -> None:
        self._open.discard(attempt)
        with self._entry(attempt) as books:
            books.tasks, books.started, books.marked, books.touched = 0, set(), set(), False
            books.counts = books.counts and books.running > 0
        if not self._open:
            self._queue_empty()

    def task_marked(self, attempt: StageAttempt, index: int, now: int) -> None:
        self._open.add(attempt)
        with self._entry(attempt) as books:
            books.marked.add(index)
        self._backlogged(now)

    def task_started(self, task: LaunchTask) -> None:
        attempt = task.stage_id, task.stage_attempt
        with self._entry(attempt) as books:
            books.running += 1
            books.touched = True
            if task.speculative:
                self._open.add(attempt)
                books.marked.discard(task.index)
            else:
                books.started.add(task.index)
        if not self._backlogs:
            self._queue_empty()

    def task_ended(self, task: LaunchTask, reason: TaskEndReason, now: int) -> None:
        attempt = task.stage_id, task.stage_attempt
        failed = not isinstance(reason, Success | TaskKilled)
        if failed and not self._backlogs:
            self._backlogged(now)
        with self._entry(attempt) as books:
            books.running = max(0, books.running - 1)
            books.counts = books.counts and (books.running > 0 or books.touched or attempt in self._open)
            if isinstance(reason, Success):
                books.marked.discard(task.index)
            elif failed and not task.speculative:
                books.started.discard(task.index)

    def unschedulable(self, attempt: StageAttempt, now: int) -> None:
        with self._entry(attempt) as books:
            books.unschedulable = True
        self._backlogged(now)

    def schedulable_again(self, attempt: StageAttempt) -> None:
        with self._entry(attempt) as books:
            books.unschedulable = False

    def needed(self, executors: int) -> int:
        """Enough executors for all tasks, and more if a speculative or excluded task needs another one (DYN-3)."""
        ratio = self._conf[settings.ALLOCATION_RATIO]
        needed = math.ceil(self._load * ratio / self._slots)
        if needed == 1 and self._slots > 1 and self._marked:
            needed = 2
        if self._unschedulable:
            needed = max(needed, executors + math.ceil(self._unschedulable * ratio / self._slots))
        return needed

    def update(self, executors: int, now: int) -> bool:
        """Lowers the target to the need, or raises it by a doubling step in a backlog. Says if it moved (DYN-5)."""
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

    @contextmanager
    def _entry(self, attempt: StageAttempt) -> Iterator[_Books]:
        books = self._books.get(attempt) or self._books.setdefault(attempt, _Books())
        self._add_to_sums(books, -1)
        yield books
        self._add_to_sums(books, 1)
        if not books.counts:  # for good, as an attempt is submitted once
            del self._books[attempt]

    def _add_to_sums(self, books: _Books, sign: int) -> None:
        if books.counts:
            pending, marked = books.tasks - len(books.started), len(books.marked)
            self._load += sign * (pending + marked + books.running)
            self._marked += sign * marked
            self._backlogs += sign * (pending > 0 or marked > 0)
            self._unschedulable += sign * books.unschedulable

    def _backlogged(self, now: int) -> None:
        if self.add_time is None:
            self.add_time = now + self._conf[settings.BACKLOG_TIMEOUT]

    def _queue_empty(self) -> None:
        self.add_time = None
        self._step = 1
