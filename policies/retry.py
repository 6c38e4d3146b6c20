"""When to try a task or a stage again, and when to give up."""

from dataclasses import dataclass
from typing import Self

from sparksim.messages import LaunchTask, TaskEndReason
from sparksim.policies import settings
from sparksim.policies.conf import SparkConf


@dataclass(frozen=True)
class RetryPolicy:
    """Override `counts` or `gives_up` for rules of your own."""

    max_failures: int = 4
    max_consecutive_stage_attempts: int = 4
    max_stage_attempts: int = 2**31 - 1

    @classmethod
    def from_conf(cls, conf: SparkConf) -> Self:
        consecutive = conf[settings.MAX_CONSECUTIVE_ATTEMPTS]
        return cls(conf[settings.TASK_MAX_FAILURES], consecutive, max(consecutive, conf[settings.MAX_STAGE_ATTEMPTS]))

    def counts(self, reason: TaskEndReason) -> bool:
        """Whether this end is held against the task (TSM-7)."""
        return reason.counts_as_failure

    def gives_up(self, task: LaunchTask, failures: int) -> bool:
        """Whether the task set aborts, now that this task has so many counted failures (TSM-9)."""
        return failures >= self.max_failures
