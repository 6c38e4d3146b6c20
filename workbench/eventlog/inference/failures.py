"""Turns the task failures and stragglers in a log into the faults that cause them.

What follows from a fault (a retry, a kill, a fetch from a dead executor) is left for the scheduler to do again.
"""

from collections import defaultdict
from statistics import fmean

from sparksim.eventlog.inference.draft import Draft, StageNode, seconds
from sparksim.eventlog.recording import LogJob, Task

_CONSEQUENCES = ("ExecutorLostFailure", "FetchFailed")
_SAME_TIME = 0.25  # a rerun within this share of the first run's time needs no entry of its own


def infer_task_faults(draft: Draft, max_failures: int, outputs_outlive_executors: bool) -> set[int]:
    """Adds the faults, and returns the ids of the failed jobs whose failure they explain."""
    doomed: set[int] = set()
    users: dict[int, list[LogJob]] = defaultdict(list)
    for job in draft.jobs:
        for stage_id in job.stages if job.status == "failed" else ():
            users[stage_id].append(job)
    for node in draft.stage_nodes:
        if all(len(tasks) == 1 and tasks[0].succeeded for tasks in node.launches.values()):
            continue
        hopeless = _hopeless(draft, node, 1 if node.stage.barrier else max_failures) if users[node.stage.id] else None
        if hopeless is not None:
            doomed.update(job.id for job in users[node.stage.id])
        broken = _broken_executors(draft, node, hopeless)
        for partition, tasks in sorted(node.launches.items()):
            if partition != hopeless:
                _partition_faults(draft, node, partition, tasks, broken)
        _fetch_faults(draft, node, outputs_outlive_executors)
    return doomed


def _throws(task: Task) -> bool:
    return task.counts_as_failure and task.outcome not in _CONSEQUENCES


def _hopeless(draft: Draft, node: StageNode, max_failures: int) -> int | None:
    """The partition that failed until its job was aborted."""
    failures = {
        partition: [task for task in tasks if task.counts_as_failure]
        for partition, tasks in node.launches.items()
        if not any(task.succeeded for task in tasks)
    }
    worst = max(failures, key=lambda partition: len(failures[partition]), default=None)
    if worst is None or len(failures[worst]) < max_failures:
        return None
    after = sum(draft.held[task.id] for task in failures[worst]) / len(failures[worst])
    draft.faults.append({"fail_task": node.name, "partition": worst, "runs": "all", "after": seconds(after)})
    draft.guess("The task that aborted {} fails however often it is tried.", node.name)
    return worst


def _broken_executors(draft: Draft, node: StageNode, hopeless: int | None) -> set[str]:
    """Executors on which all of the stage's tasks threw, though the same tasks then succeeded elsewhere."""
    ran: dict[str, list[Task]] = defaultdict(list)
    for partition, tasks in node.launches.items():
        for task in tasks if partition != hopeless else ():
            ran[task.executor].append(task)
    suspects = {executor for executor, tasks in ran.items() if all(map(_throws, tasks))}
    # Were first attempts failing everywhere, the fault would be the tasks'.
    if any(_throws(task) for executor in ran.keys() - suspects for task in ran[executor]) or suspects == ran.keys():
        return set()
    if sum(len(ran[executor]) for executor in suspects) < 2:
        return set()
    broken = suspects & draft.log.executors.keys()
    for executor in sorted(broken):
        after = fmean(draft.held[task.id] for task in ran[executor])
        draft.faults.append({"fail_task": node.name, "executor": executor, "runs": "all", "after": seconds(after)})
        draft.guess("Where all of a stage's tasks on one executor threw ({}), the executor is at fault.", node.name)
    return broken


def _partition_faults(draft: Draft, node: StageNode, partition: int, tasks: list[Task], broken: set[str]) -> None:
    own = [task for task in tasks if task.outcome not in _CONSEQUENCES and task.executor not in broken]
    winner = min((task for task in own if task.succeeded), key=lambda task: task.finished or 0, default=None)
    for run, task in enumerate(own, 1):
        where = {"partition": partition, "runs": [run]}
        held = draft.held[task.id]
        if _throws(task):
            draft.faults.append({"fail_task": node.name, **where, "after": seconds(held)})
        elif winner and winner.speculative and task.id < winner.id and held > draft.held[winner.id]:
            # One that was killed had not finished, so it must not tie with its copy and win.
            draft.faults.append({"slow_task": node.name, **where, "time": seconds(held + (not task.succeeded))})
            if not task.succeeded:
                draft.guess(
                    "A straggler that its copy beat ({}) takes as long as it was seen to run. It would have taken "
                    "longer, so a run without speculation is predicted too short.",
                    node.name,
                )
        elif winner and _is_unlike_rerun(draft, task, winner):
            draft.faults.append({"slow_task": node.name, **where, "time": seconds(held)})


def _is_unlike_rerun(draft: Draft, task: Task, first: Task) -> bool:
    """Whether the task made a lost output again, and took a time of its own to do it."""
    usual = draft.held[first.id]
    return task.succeeded and task.launched > _end(first) and abs(draft.held[task.id] - usual) > _SAME_TIME * usual


def _fetch_faults(draft: Draft, node: StageNode, outputs_outlive_executors: bool) -> None:
    """One for each attempt that failed to fetch from a source which the replay would otherwise find in good health."""
    failed: dict[tuple[int, int], tuple[Task, int, int]] = {}
    for partition, tasks in node.launches.items():
        for run, task in enumerate(tasks, 1):
            key = task.stage, task.stage_attempt
            if task.outcome == "FetchFailed" and (key not in failed or _end(task) < _end(failed[key][0])):
                failed[key] = task, partition, run
    for task, partition, run in failed.values():
        source = draft.log.executors.get(task.fetch_source or "")
        gone = source is not None and source.removed is not None and source.removed <= _end(task)
        if task.fetch_source is None or (gone and not outputs_outlive_executors) or not node.shuffle:
            continue
        mapper = min(task.fetch_map or 0, min(writer.partitions for writer in node.shuffle) - 1)
        draft.faults.append({"fail_fetch": node.name, "partition": partition, "runs": [run], "map": mapper})


def _end(task: Task) -> int:
    return task.finished or 0
