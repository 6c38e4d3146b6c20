"""What a policy may know about a task set."""

from numbers import Real
from typing import Protocol

from sparksim.messages import NEVER, SECOND, TaskSet
from sparksim.policies.resources import ResourceProfile


class TaskSetView(Protocol):
    @property
    def task_set(self) -> TaskSet:
        """As submitted: stage, attempt, partitions, priority (the job's id) and the job's properties."""

    @property
    def profile(self) -> ResourceProfile:
        """What each of its tasks needs."""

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


def to_microseconds(seconds: float) -> float:
    """Policies speak seconds, and the engine microseconds. Rounding drops only the float's error."""
    return min(round(seconds * SECOND, 3), NEVER)


def as_time(answer: object, policy: object, question: str) -> float:
    """Microseconds, from a policy's answer in seconds, which may be any kind of real number, or infinity."""
    if isinstance(answer, Real) and not isinstance(answer, bool) and float(answer) >= 0:
        return to_microseconds(float(answer))
    raise PolicyError(f"{type(policy).__name__}.{question} returned {answer!r}, not a number of seconds")


def as_truth(answer: object, policy: object, question: str) -> bool:
    if answer not in (True, False):
        raise PolicyError(f"{type(policy).__name__}.{question} returned {answer!r}, not True or False")
    return bool(answer)
