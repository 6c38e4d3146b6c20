"""Spark's TaskInfo: what a task set remembers of each launch, for as long as it lives."""

from typing import NamedTuple

from sparksim.messages import TaskLocality
from sparksim.support.forking import shared


@shared
class TaskInfo(NamedTuple):
    """Bare values, which take a tenth of the memory of the LaunchTask that they describe."""

    task_id: int
    task_index: int
    attempt: int
    executor_id: str
    host: str
    locality: TaskLocality
    speculative: bool
    launch_time: int
    # The launch of the same task before this one.
    earlier: "TaskInfo | None"

    def and_earlier(self) -> list["TaskInfo"]:
        """Newest first."""
        launches = [self]
        while earlier := launches[-1].earlier:
            launches.append(earlier)
        return launches
