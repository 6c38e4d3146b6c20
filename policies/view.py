"""What a policy may know about a task set."""

from typing import Protocol

from sparksim.messages import TaskSet


class TaskSetView(Protocol):
    @property
    def task_set(self) -> TaskSet:
        """As submitted: stage, attempt, partitions, priority (the job's id) and the job's properties."""

    @property
    def num_tasks(self) -> int: ...

    @property
    def num_running(self) -> int: ...

    @property
    def num_done(self) -> int: ...

    @property
    def schedulable(self) -> bool:
        """Whether it takes part in offer rounds (OFF-3)."""


class PolicyError(Exception):
    """A policy gave an answer that makes no sense."""
