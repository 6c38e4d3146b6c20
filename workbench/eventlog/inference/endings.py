"""Makes a job that failed or was cancelled end as it did in the log.

A failure that the scheduler brings about again is left to it, so a what-if can avert it. So can a what-if outrun a
cancellation, if the log shows how long the rest of the job takes. Any other such job is held to its recorded end.
"""

from collections.abc import Iterable
from typing import NamedTuple

from sparksim.eventlog.inference.draft import Draft, StageNode, seconds
from sparksim.eventlog.inference.jobs import job_name
from sparksim.eventlog.recording import Task
from sparksim.scenario import Scenario
from sparksim.scenario.rdds import for_each
from sparksim.simulation.result import JobRow
from sparksim.support.errors import some

_LATE = 1.5  # a failure that takes so many times as long to come, and a second more, is not the recorded one
_AT_ONCE = 100  # a job that fails within so many milliseconds of a task's exception failed because of it


class Ending(NamedTuple):
    job: str
    status: str
    lasted: int  # milliseconds
    unfinished: dict[str, tuple[int, list[int]]]  # by RDD: its number of partitions, and those that hold the job up
    unexplained: bool  # the log does not show enough for the scheduler to decide it again

    def is_missed_by(self, replayed: JobRow) -> bool:
        lasted = (replayed.finished or 0) - (replayed.submitted or 0)
        return replayed.status != self.status or lasted > seconds(_LATE * self.lasted) + 1


def infer_endings(draft: Draft, doomed: set[int], excludes: bool) -> list[Ending]:
    """`doomed` holds the jobs that a task's repeated failures aborted. With `excludes`, fewer failures can do so."""
    endings = []
    for job in draft.jobs:
        nodes = list(dict.fromkeys(draft.by_stage[each] for each in job.stages if each in draft.by_stage))
        if job.status not in ("failed", "cancelled") or job.finished is None or not nodes:
            continue
        if job.status == "cancelled":
            unexplained = not all(_shows_the_rest(draft, node, job.finished) for node in nodes)
        else:
            tasks = (task for node in nodes for tasks in node.launches.values() for task in tasks)
            unexplained = not any(task.counts_as_failure or task.outcome == "FetchFailed" for task in tasks)
            if job.id not in doomed and not excludes:
                _mark_fatal(draft, nodes, job.finished)
            draft.faults += [
                {"slow_task": node.name, "runs": "all", "time": seconds(min(node.time.values())), "at_least": True}
                for node in nodes
                if not unexplained and node.job is job and node.time and not node.first_successes()
            ]
        unfinished = {node.name: (node.partitions, list(_cut_off(node, job.finished))) for node in nodes}
        final = draft.by_stage.get(job.stages[-1], nodes[-1])
        if not unfinished[final.name][1]:
            unfinished[final.name] = final.partitions, [_last_partition(final)]
        endings.append(Ending(job_name(job.id), job.status, job.finished - job.submitted, unfinished, unexplained))
    return endings


def hold(scenario: Scenario, endings: Iterable[Ending]) -> Scenario:
    """Gives each job tasks that outlast it, so that it cannot succeed first, and fails it on time if it failed."""
    rdds, jobs = dict(scenario.rdds), {job.name: job for job in scenario.jobs}
    for ending in endings:
        if ending.status == "failed":
            jobs[ending.job] = jobs[ending.job].model_copy(update={"fail_after": seconds(ending.lasted)})
        for name, (count, partitions) in ending.unfinished.items():
            times = for_each(rdds[name].time or 0, count)
            for partition in partitions:
                times[partition] = max(times[partition], seconds(ending.lasted + 1))
            rdds[name] = rdds[name].model_copy(update={"time": times[0] if len(set(times)) == 1 else tuple(times)})
    return scenario.replace(rdds=rdds, jobs=tuple(jobs.values()))


def held_guess(endings: list[Ending]) -> str:
    return (
        f"The log does not show what a job that was stopped ({some([each.job for each in endings], 4)}) still needed, "
        "so whatever is changed, it ends as it did and as long after its start. Its unfinished tasks last until then."
    )


def _cut_off(node: StageNode, end: int) -> dict[int, Task]:
    """The tasks that were running when their job ended, and whose partitions were never done."""
    done = node.first_successes()
    last = {partition: tasks[-1] for partition, tasks in node.launches.items() if partition not in done}
    return {partition: task for partition, task in last.items() if task.finished is None or task.finished >= end}


def _last_partition(node: StageNode) -> int:
    done = node.first_successes()
    return max(reversed(node.wanted), key=lambda each: (each not in done, each in done and done[each].finished))


def _shows_the_rest(draft: Draft, node: StageNode, end: int) -> bool:
    """Whether some of the stage's tasks finished, and none that was cut off had already run for longer."""
    times = [draft.held[task.id] for task in node.first_successes().values()]
    longest = max(times, default=0)
    return bool(times) and all(end - task.launched <= longest for task in _cut_off(node, end).values())


def _mark_fatal(draft: Draft, nodes: list[StageNode], end: int) -> None:
    """Spark gives up on some exceptions at the first, such as a result that cannot be serialised."""
    culprits = {
        (node.name, partition)
        for node in nodes
        for partition, (*_, task) in node.launches.items()
        if task.outcome == "ExceptionFailure" and 0 <= end - (task.finished or 0) <= _AT_ONCE
    }
    faults = (fault for fault in reversed(draft.faults) if (fault.get("fail_task"), fault.get("partition")) in culprits)
    if culprits and (fault := next(faults, None)):
        fault["fatal"] = True
        draft.guess(
            "An exception that ended its job at once ({}) is of a kind that is not retried.", fault["fail_task"]
        )
