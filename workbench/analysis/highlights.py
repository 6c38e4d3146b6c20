"""The critical path stage by stage, and the decisions behind its costliest steps."""

from dataclasses import dataclass
from itertools import groupby

from sparksim.analysis.breakdown import Breakdown, Cause, Shares, total
from sparksim.analysis.history import History
from sparksim.analysis.records import Attempt
from sparksim.analysis.why import Why
from sparksim.simulation.result import Result
from sparksim.support.wording import plural

_MOST_CAUSES = 3
_NOTABLE = 0.10
_ORDINARY = Cause.ALL_SLOTS_BUSY, Cause.TOO_FEW_TASKS


@dataclass(frozen=True)
class Stretch:
    """The time that the critical path spends in one stage attempt, or between two."""

    since: int
    until: int
    job: int | None
    attempt: Attempt | None
    tasks: list[int]
    shares: Shares

    @property
    def cause(self) -> Cause:
        return self.shares.most_common(1)[0][0]

    @property
    def where(self) -> str:
        if self.attempt:
            return f"stage {self.attempt.title}"
        return "between jobs" if self.job is None else f"job {self.job}, before its first stage"


def stretches(history: History, breakdown: Breakdown) -> list[Stretch]:
    ids = {job: history.job_label(job_id) for job_id, job in history.jobs.items()}
    found = []
    # An attempt that jobs share is one stretch, and goes under the last of them.
    for _, group in groupby(breakdown.steps, key=lambda step: step.leg.attempt or step.leg.job):
        steps = list(group)
        job, attempt = steps[-1].leg.job, steps[-1].leg.attempt
        tasks = list(dict.fromkeys(step.leg.launch.task.task_id for step in steps if step.leg.launch))
        since, until = steps[0].leg.since, steps[-1].leg.until
        found.append(Stretch(since, until, ids[job] if job else None, attempt, tasks, total(steps)))
    return found


def highlights(why: Why, breakdown: Breakdown, result: Result) -> list[str]:
    """Why the first unsuccessful job ended so, and what lay behind the longest step of each large cause."""
    lines = [why.outcome(job) for job in result.jobs if job.status in ("failed", "stuck")][:1]
    ranked = breakdown.shares.most_common()
    notable = _NOTABLE * breakdown.shares.total()
    others = [(cause, time) for cause, time in ranked[1:] if time >= notable and cause not in _ORDINARY]
    for cause, _ in (ranked[:1] + others)[:_MOST_CAUSES]:
        step = max(breakdown.steps, key=lambda step: (step.shares[cause], step.leg.kind == "waiting"))
        lines += why.step(step, cause)
    return list(dict.fromkeys(lines))


def memory_losses(history: History) -> list[str]:
    if not (losses := history.out_of_memory):
        return []
    return [
        f"The application lost {plural(len(losses), 'executor')} ({losses[0].description}). If a task needs more "
        "memory than it has, retries do not help. Raise spark.executor.memory or spark.executor.memoryOverhead, run "
        "fewer tasks on each executor, or make the partitions smaller. Memory use itself is not simulated."
    ]
