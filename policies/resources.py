"""What a task needs of an executor, and so how many can run on it at once."""

from dataclasses import dataclass
from typing import Self

from sparksim.messages import Cores
from sparksim.policies import settings
from sparksim.policies.conf import SparkConf
from sparksim.support.forking import shared


@shared
@dataclass(frozen=True)
class ResourceProfile:
    task_cpus: Cores = 1

    @classmethod
    def from_conf(cls, conf: SparkConf) -> Self:
        return cls(conf[settings.TASK_CPUS])

    def slots(self, cores: Cores) -> int:
        """How many tasks fit in so many cores. What is left over stays idle (OFF-7)."""
        return cores // self.task_cpus


def executor_slots(conf: SparkConf) -> int:
    """How many tasks the driver expects an executor to run at once, going by the settings alone (DYN-3)."""
    if settings.EXECUTOR_CORES not in conf:
        return 1
    return max(1, ResourceProfile.from_conf(conf).slots(conf[settings.EXECUTOR_CORES]))
