"""Phrases that the answers share."""

from collections.abc import Iterable

from sparksim.analysis.breakdown import Shares
from sparksim.analysis.history import History
from sparksim.analysis.records import Launch
from sparksim.messages import SECOND
from sparksim.support.wording import duration

_MOST_NAMES = 4


def span(microseconds: float) -> str:
    return duration(microseconds / SECOND)


def some(noun: str, names: Iterable[object]) -> str:
    """Such as `executors 1, 2 and 3`, cut short if there are many."""
    shown = list(dict.fromkeys(map(str, names)))
    if len(shown) == 1:
        return f"{noun} {shown[0]}"
    if len(shown) > _MOST_NAMES:
        shown[_MOST_NAMES - 1 :] = [f"{len(shown) - _MOST_NAMES + 1:,} more"]
    return f"{noun}s {', '.join(shown[:-1])} and {shown[-1]}"


def causes(shares: Shares) -> str:
    return ", ".join(f"{span(time)} {cause.label}" for cause, time in shares.most_common() if time)


def no_end(history: History) -> str:
    return "has no end in the log" if history.is_recorded else "never ended"


def task_name(launch: Launch) -> str:
    return f"task {launch.task.task_id} of stage {launch.attempt.label}"
