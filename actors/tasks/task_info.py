"""Spark's TaskInfo: what a task set remembers of each launch, for as long as it lives."""

from typing import Any, NamedTuple

from sparksim.messages import LaunchTask
from sparksim.support.forking import shared


@shared
class TaskInfo(NamedTuple):
    task_id: int
    task_index: int
    host: str
    # The launch of the same task before this one.
    earlier: "TaskInfo | None"
    # Those of the LaunchTask, as bare values take an eighth of the memory of a message.
    fields: tuple[Any, ...]

    def describe(self) -> LaunchTask:
        return LaunchTask(**dict(zip(LaunchTask.model_fields, self.fields, strict=True)))

    def and_earlier(self) -> list["TaskInfo"]:
        """Newest first."""
        launches = [self]
        while earlier := launches[-1].earlier:
            launches.append(earlier)
        return launches
