"""A result as the page's timeline reads it: columns of small whole numbers, with times in microseconds."""

from collections.abc import Iterable
from heapq import heappop, heappush
from itertools import accumulate, pairwise
from typing import Any

from sparksim.analysis.account import CAPTIONS, RunKind
from sparksim.analysis.records import status_word
from sparksim.messages import SECOND
from sparksim.report.labels import Labels
from sparksim.simulation.result import ExecutorRow, Result, TaskRow

# How the engine and the log reader say that an executor went by plan, rather than being lost.
_PLANNED = ("killed by the driver", "released", "decommission")
_MOST_LANES = 20_000


class Words:
    """Numbers each distinct value, so that a column need not repeat them."""

    def __init__(self) -> None:
        self._numbers: dict[object, int] = {}

    def column(self, values: Iterable[object]) -> list[int]:
        return [self._numbers.setdefault(value, len(self._numbers)) for value in values]

    def all(self) -> list[object]:
        return list(self._numbers)


def differences(values: Iterable[int]) -> list[int]:
    """Rising numbers take far fewer digits this way. The page sums them up again."""
    return [value - before for before, value in pairwise([0, *values])]


def timeline(name: str, result: Result, labels: Labels) -> dict[str, Any]:
    words, tasks, stages = Words(), result.tasks, result.stages
    recorded = name == RunKind.RECORDED
    jobs = [job for job in result.jobs if job.submitted is not None]
    end = max([result.end, *(task.finished or task.launched for task in tasks)])
    rows = {(stage.id, stage.attempt): row for row, stage in enumerate(stages)}
    executors = _executors(result)
    slots = {executor.id: result.slots_of(executor) for executor in executors}
    lanes, used = _lanes(tasks, slots, end)
    # On a vast cluster, the cores that never ran a task are not drawn.
    drawn = slots if sum(slots.values()) <= _MOST_LANES else used
    first = dict(zip(drawn, accumulate((max(1, size) for size in drawn.values()), initial=0), strict=False))

    def times(pairs: Iterable[tuple[float | None, float | None]]) -> dict[str, list[int]]:
        spans = [(_whole(since or 0), _whole(end if until is None else until)) for since, until in pairs]
        return {"start": differences(since for since, _ in spans), "took": [max(0, b - a) for a, b in spans]}

    return {
        "name": name,
        "caveat": None if recorded else CAPTIONS.get(name),
        "noEnd": "Has no end in the log" if recorded else "Never ended",
        "start": result.start,
        "end": result.end,
        "executors": [
            [*executor, slots[executor.id], max(1, drawn[executor.id]), int(was_lost(executor))]
            for executor in executors
        ],
        "jobs": times((job.submitted, job.finished) for job in jobs)
        | {
            "id": differences(job.id or 0 for job in jobs),
            "about": words.column(labels.job(job.id, job.name) for job in jobs),
            "status": words.column(status_word(job.status, recorded=recorded) for job in jobs),
            "error": words.column(job.error for job in jobs),
        },
        "stages": {
            "id": differences(stage.id for stage in stages),
            "attempt": [stage.attempt for stage in stages],
            "name": words.column(stage.rdd for stage in stages),
            "about": words.column(labels.stage(stage.id, stage.rdd) for stage in stages),
        },
        "tasks": times((task.launched, task.finished) for task in tasks)
        | {
            "id": differences(task.id for task in tasks),
            "stage": differences(rows.get((task.stage, task.stage_attempt), -1) for task in tasks),
            "partition": differences(task.partition for task in tasks),
            "lane": [first[task.executor] + lane for task, lane in zip(tasks, lanes, strict=True)],
            "kind": words.column((task.outcome, task.locality, task.speculative, task.attempt) for task in tasks),
        },
        "resubmitted": list(result.resubmitted),
        "words": words.all(),
    }


def _whole(seconds: float) -> int:
    return round(seconds * SECOND)


def was_lost(executor: ExecutorRow) -> bool:
    return executor.removed is not None and not any(text in (executor.reason or "") for text in _PLANNED)


def _executors(result: Result) -> list[ExecutorRow]:
    """A damaged log can have tasks on an executor that it never announces."""
    known = {executor.id: executor for executor in result.executors}
    for task in result.tasks:
        if task.executor not in known:
            known[task.executor] = ExecutorRow(task.executor, task.host, 1, task.launched, None)
    return list(known.values())


def _lanes(tasks: list[TaskRow], slots: dict[str, int], end: float) -> tuple[list[int], dict[str, int]]:
    """Each task takes the lowest free lane of its executor. Also gives how many lanes each executor used."""
    opened = dict.fromkeys(slots, 0)
    free: dict[str, list[int]] = {executor: [] for executor in slots}
    taken: dict[str, list[tuple[float, int]]] = {executor: [] for executor in slots}
    lanes = [0] * len(tasks)
    for index in sorted(range(len(tasks)), key=lambda i: tasks[i].launched):
        task = tasks[index]
        executor = task.executor
        busy, idle = taken[executor], free[executor]
        while busy and busy[0][0] <= task.launched:
            heappush(idle, heappop(busy)[1])
        if idle:
            lane = heappop(idle)
        elif opened[executor] < max(1, slots[executor]):
            lane = opened[executor]
            opened[executor] += 1
        else:  # Spark stamps a task's end a little after it has offered its core again
            lane = heappop(busy)[1]
        heappush(busy, (end if task.finished is None else task.finished, lane))
        lanes[index] = lane
    return lanes, opened
