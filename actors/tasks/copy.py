"""One launch of one task: Spark's TaskInfo."""

from typing import TYPE_CHECKING, Any

from sparksim.messages import LaunchTask

if TYPE_CHECKING:
    from sparksim.actors.tasks.task_set_manager import TaskSetManager


class Copy:
    __slots__ = ("_fields", "earlier", "host", "index", "killed_for_sibling", "launching", "manager", "task")

    def __init__(self, manager: "TaskSetManager", task: LaunchTask, earlier: "Copy | None") -> None:
        self.manager = manager
        # None once the copy has ended.
        self.task: LaunchTask | None = task
        self.index = task.index
        self.host = task.host
        # The copy of the same index before this one.
        self.earlier = earlier
        self.launching = True
        self.killed_for_sibling = False

    def end(self) -> None:
        """A task set remembers every copy, and bare values take an eighth of the memory of a message."""
        if self.task is not None:
            self._fields: tuple[Any, ...] = tuple(self.task.__dict__.values())
            self.task = None

    def describe(self) -> LaunchTask:
        return self.task or LaunchTask(**dict(zip(LaunchTask.model_fields, self._fields, strict=True)))

    def and_earlier(self) -> list["Copy"]:
        """Newest first."""
        copies = [self]
        while earlier := copies[-1].earlier:
            copies.append(earlier)
        return copies
