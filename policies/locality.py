"""How long a task set waits for a slot near its data."""

from dataclasses import dataclass
from typing import Self

from sparksim.messages import SECOND, TaskLocality
from sparksim.policies import settings
from sparksim.policies.conf import SparkConf
from sparksim.policies.view import TaskSetView


@dataclass(frozen=True)
class LocalityPolicy:
    """Delay scheduling. Override `wait` for waits of your own. Times are seconds."""

    process: float = 3
    node: float = 3
    rack: float = 3
    # Every launch restarts the wait (LOC-6), as before Spark 3.1.
    legacy_reset: bool = False

    @classmethod
    def from_conf(cls, conf: SparkConf) -> Self:
        return cls(
            conf[settings.LOCALITY_WAIT_PROCESS] / SECOND,
            conf[settings.LOCALITY_WAIT_NODE] / SECOND,
            conf[settings.LOCALITY_WAIT_RACK] / SECOND,
            conf[settings.LEGACY_LOCALITY_RESET],
        )

    def wait(self, task_set: TaskSetView, level: TaskLocality) -> float:
        """The seconds to stay at this level. Asked when a task set is made, and when executors come or go."""
        if self.legacy_reset and task_set.task_set.barrier:  # a partial placement would abort it (BAR-4)
            return 0
        return (self.process, self.node, 0, self.rack, 0)[level]
