"""What only the scheduler knows, as the page reads it: the critical path, the stage graph and each task's wait."""

from collections import defaultdict
from operator import attrgetter
from typing import Any

from sparksim.analysis.account import Account
from sparksim.analysis.breakdown import Cause, total
from sparksim.analysis.records import StageHistory
from sparksim.messages import NEVER
from sparksim.report.labels import Labels
from sparksim.report.timeline import Words, differences

_MOST_STEPS = 20_000
_CAUSES = list(Cause)
_DOING = {
    "no_job": "no job was running",
    "driver": "the driver was at work",
    "barrier_check": "a barrier job waited for enough slots",
    "resubmission": "the DAGScheduler paused before resubmitting",
    "waiting": "waiting for a slot",
    "running": "running",
}


def critical_steps(account: Account) -> dict[str, Any]:
    """Each step begins where the last ended. A very long path is drawn several steps to a block."""
    breakdown, words = account.breakdown, Words()
    size = len(breakdown.steps) // _MOST_STEPS + 1
    blocks = [breakdown.steps[i : i + size] for i in range(0, len(breakdown.steps), size)]
    legs = (step.leg for step in breakdown.steps)
    leaders = [max(block, key=attrgetter("length")) for block in blocks]
    return {
        "from": breakdown.start,
        "took": [block[-1].leg.until - block[0].leg.since for block in blocks],
        "shares": [[(_CAUSES.index(cause), time) for cause, time in total(block).most_common()] for block in blocks],
        "task": [step.leg.launch.task.task_id if step.leg.launch else -1 for step in leaders],
        "stage": words.column(step.leg.attempt and step.leg.attempt.label for step in leaders),
        "doing": words.column(_DOING[step.leg.kind] for step in leaders),
        "critical": differences(
            sorted({leg.launch.task.task_id for leg in legs if leg.launch and leg.kind == "running"})
        ),
        "words": words.all(),
    }


def waits(account: Account) -> dict[str, Any]:
    """Further columns for the result's tasks. The part of a wait that no cause's column holds is `usualWait`."""
    history, words = account.history, Words()
    launches = [history.launches[task.id] for task in account.result.tasks]
    rows = {launch: row for row, launch in enumerate(launches)}
    columns: defaultdict[Cause, list[int]] = defaultdict(lambda: [0] * len(launches))
    for attempt in history.attempts.values():
        for launch, shares in account.breakdown.waits(attempt):
            for cause, time in shares.items():
                columns[cause][rows[launch]] = time
    columns.pop(Cause.ALL_SLOTS_BUSY, None)  # the commonest, and the costliest to write out
    return {
        "ready": differences(each.started if each.task.speculative else each.ready for each in launches),
        "usualWait": _CAUSES.index(Cause.ALL_SLOTS_BUSY),
        "waits": [(_CAUSES.index(cause), differences(times)) for cause, times in columns.items()],
        "note": words.column((each.partition is None, bool(each.redo), each.fate == "overtaken") for each in launches),
        "notes": words.all(),
    }


def stage_status(stage: StageHistory) -> str:
    last = stage.attempts[-1]
    return "unfinished" if last.finished == NEVER else "failed" if last.error else "succeeded"


def stage_graph(account: Account) -> dict[str, Any]:
    history, words, labels = account.history, Words(), Labels.of(account.history)
    end = account.breakdown.end
    critical = {step.leg.attempt.stage_id for step in account.breakdown.steps if step.leg.attempt}
    stages = sorted(history.stages.values(), key=lambda stage: stage.info.stage_id)
    skipped = {each for job in account.result.jobs if job.status == "succeeded" for each in job.skipped_stages}
    finals = {}
    for job_id, job in history.jobs.items():
        parents = {parent for each in job.stage_ids for parent in history.stages[each].info.parent_ids}
        finals[history.job_label(job_id)] = max(set(job.stage_ids) - parents, default=-1)

    def status(stage: StageHistory) -> str:
        if stage.attempts:
            return stage_status(stage)
        return "skipped" if stage.info.stage_id in skipped else "never ran"

    return {
        "id": differences(stage.info.stage_id for stage in stages),
        "parents": [[stage.info.stage_id - parent for parent in stage.info.parent_ids] for stage in stages],
        "kind": words.column(
            (s.info.rdd.name, (s.attempts[0] if s.attempts else s).info.tasks, len(s.attempts), status(s))
            for s in stages
        ),
        "about": words.column(labels.stage(stage.info.stage_id, stage.info.rdd.name) for stage in stages),
        "took": [sum(min(a.finished, end) - min(a.submitted, end) for a in stage.attempts) for stage in stages],
        "critical": [int(stage.info.stage_id in critical) for stage in stages],
        "finals": differences(finals.get(job.id or 0, -1) for job in account.result.jobs if job.submitted is not None),
        "words": words.all(),
    }
