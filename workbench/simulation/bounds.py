"""Decides whether a run's figures are only lower bounds. Every output takes that from `Result.at_least`."""

from collections.abc import Mapping

from sparksim.messages import SECOND
from sparksim.simulation.result import Result

# A copy that has run for this share of its time would have ended the task about then anyway.
_NEARLY_DONE = 0.8


def is_lower_bound(result: Result, open_ended: Mapping[int, int]) -> bool:
    """Whether the run took its result from a task whose time is only a lower bound.

    `open_ended` has the id of each such launch, and the microseconds that a copy of it takes.
    """
    if not open_ended:
        return False
    copies = {(task.stage, task.stage_attempt, task.partition): task for task in result.tasks if task.speculative}
    done = {stage.id for stage in result.stages if stage.status == "succeeded"}
    for task in result.tasks:
        if task.id in open_ended and task.stage in done and task.outcome == "Success" and task.finished is not None:
            copy = copies.get((task.stage, task.stage_attempt, task.partition))
            overlap = min(task.finished, copy.finished or task.finished) - copy.launched if copy else 0
            if copy in (None, task) or overlap * SECOND < _NEARLY_DONE * open_ended[task.id]:
                return True
    return False
