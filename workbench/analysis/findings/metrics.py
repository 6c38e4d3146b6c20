"""What only real tasks suffer: spills, garbage collection, waits for shuffle data, and running out of memory."""

from collections.abc import Callable, Iterator
from typing import Any

from sparksim.analysis.breakdown import Cause, total
from sparksim.analysis.findings.finding import Finding, FindingKind
from sparksim.analysis.findings.stage import StageCase
from sparksim.analysis.history import History
from sparksim.analysis.records import ExecutorHistory, Launch
from sparksim.analysis.words import some, span
from sparksim.messages import SECOND
from sparksim.support.wording import data_size, plural

# The share of task time from which Spark's own pages mark garbage collection in red.
_NOTABLE = 0.10
_LESS_MEMORY = "run fewer tasks on each executor, or use more and smaller partitions"
_MORE_MEMORY = (
    "If a task needs more memory than it has, retries do not help. Raise spark.executor.memory or "
    f"spark.executor.memoryOverhead, {_LESS_MEMORY}"
)


def spill(case: StageCase) -> Iterator[Finding]:
    """Spark does not time a spill, so the finding has the whole time of the tasks that spilled."""
    metrics = [launch.metrics for launch in case.launches if launch.metrics and launch.metrics.spilled]
    if not metrics:
        return
    spilled, on_disk = sum(each.spilled for each in metrics), sum(each.spilled_on_disk for each in metrics)
    disk = f" ({data_size(on_disk)} on disk)" if on_disk else ""
    yield case.finding(
        FindingKind.SPILL,
        case.time_in(lambda launch: bool(launch.metrics and launch.metrics.spilled > _NOTABLE * launch.metrics.bytes)),
        f"spilled {data_size(spilled)}{disk}, in {len(metrics):,} of {plural(len(case.launches), 'task')}",
        f"Raise spark.executor.memory, {_LESS_MEMORY}",
        spilled_bytes=spilled,
        disk_bytes=on_disk,
        tasks=len(metrics),
    )


def gc(case: StageCase) -> Iterator[Finding]:
    remedy = f"Raise spark.executor.memory, cache less, {_LESS_MEMORY}"
    return _lost_to(case, FindingKind.GC, "in GC", remedy, lambda launch: launch.metrics.gc if launch.metrics else 0)


def fetch_wait(case: StageCase) -> Iterator[Finding]:
    remedy = (
        "Shuffle fewer rows and columns, raise spark.reducer.maxSizeInFlight, or look for a busy disk or network on "
        "the hosts that wrote the shuffle"
    )
    doing = "waiting for shuffle data"
    return _lost_to(case, FindingKind.FETCH_WAIT, doing, remedy, lambda it: it.metrics.fetch_wait if it.metrics else 0)


def _lost_to(
    case: StageCase, kind: FindingKind, doing: str, remedy: str, lost: Callable[[Launch], int]
) -> Iterator[Finding]:
    def share(launch: Launch) -> float:
        return min(1, lost(launch) / (launch.took or 1))

    critical = max((launch for _, launch in case.running()), key=lost, default=None)
    if critical is None or not any(map(lost, case.launches)):
        return
    time, overall = case.time_in(share), case.mean(share)
    if time >= _NOTABLE * case.time_in(lambda _: 1):
        summary = f"spent {overall:.0%} of its task time {doing}"
        if share(critical) >= overall:
            summary += f". Its critical task, {critical.task.task_id}, spent {share(critical):.0%}: "
            summary += f"{span(lost(critical))} of {span(critical.took)}"
        yield case.finding(
            kind,
            time,
            summary,
            remedy,
            task=critical.task.task_id,
            task_share=round(share(critical), 4),
            stage_share=round(overall, 4),
        )


def out_of_memory(case: StageCase) -> Iterator[Finding]:
    history = case.history
    failed = [launch for launch in case.launches if launch.fate == "failed"]
    threw = [launch for launch in failed if history.metrics(launch).out_of_memory]
    lost = {launch: executor for launch in failed if (executor := _lost_with(history, launch))}
    if not threw and not lost:
        return
    executors = list(dict.fromkeys(lost.values()))
    what = [f"had {plural(len(threw), 'task')} throw an out-of-memory error"] if threw else []
    what += [f"lost {plural(len(lost), 'task')} with {_losses(executors)}"] if lost else []
    wasted = sum(launch.took for launch in {*threw, *lost})
    yield case.finding(
        FindingKind.OUT_OF_MEMORY,
        total(case.steps)[Cause.RETRIES] * wasted / (sum(launch.took for launch in failed) or 1),
        ", and ".join(what),
        _MORE_MEMORY,
        tasks=len({*threw, *lost}),
        task_seconds=wasted / SECOND,
        **_of_losses(executors, threw=bool(threw)),
    )


def lost_between_tasks(history: History) -> Iterator[Finding]:
    """Executors that ran out of memory, and took no stage's task with them."""
    executors = [
        each
        for each in history.executors.values()
        if each.loss and each.loss.names_memory and not any(_lost_with(history, launch) for launch in each.launches)
    ]
    if executors:
        evidence = {"tasks": 0, "task_seconds": 0} | _of_losses(executors, threw=False)
        summary = f"The application lost {_losses(executors)}."
        yield Finding(FindingKind.OUT_OF_MEMORY, 0, summary, evidence, _MORE_MEMORY)


def _lost_with(history: History, launch: Launch) -> ExecutorHistory | None:
    """Its executor, if that ran out of memory under it."""
    executor = history.executors[launch.task.executor_id]
    cut_short = launch.fate == "failed" and launch.reason and launch.reason.name == "ExecutorLostFailure"
    return executor if cut_short and executor.loss and executor.loss.names_memory else None


def _of_losses(executors: list[ExecutorHistory], *, threw: bool) -> dict[str, Any]:
    """An exit code alone leaves room for another cause, such as `kill -9`."""
    said = any(each.loss and "exit code" not in each.loss.description for each in executors)
    return {"executors": [executor.id for executor in executors], "certain": threw or said}


def _losses(executors: list[ExecutorHistory]) -> str:
    reason = next(executor.loss.description for executor in executors if executor.loss)
    return f"{some('executor', (executor.id for executor in executors))} ({reason})"
