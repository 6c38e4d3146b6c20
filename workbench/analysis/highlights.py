"""The critical path stage by stage, and the decisions behind its costliest steps."""

from dataclasses import dataclass
from itertools import groupby

from sparksim.analysis.breakdown import Breakdown, Cause, Shares, Step, total
from sparksim.analysis.findings import Finding, FindingKind
from sparksim.analysis.history import History
from sparksim.analysis.records import Attempt, known_as
from sparksim.analysis.why import Why
from sparksim.analysis.why.losses import losses
from sparksim.analysis.why.waits import why_full
from sparksim.eventlog.names import KnownAs
from sparksim.messages import SECOND
from sparksim.simulation.result import Result

_MOST_CAUSES = 3
_NOTABLE = 0.10
_ORDINARY = Cause.ALL_SLOTS_BUSY, Cause.TOO_FEW_TASKS
# The causes that a finding accounts for better than the scheduler can.
_TOLD_BY = {
    Cause.TOO_FEW_TASKS: {FindingKind.TOO_FEW_TASKS},
    Cause.STRAGGLERS_OR_SKEW: {FindingKind.SKEW},
    Cause.ALL_SLOTS_BUSY: {FindingKind.SPILL, FindingKind.GC, FindingKind.FETCH_WAIT, FindingKind.TINY_TASKS},
}


@dataclass(frozen=True)
class Stretch:
    """The time that the critical path spends in one stage attempt, or between two."""

    since: int
    until: int
    job: int | None
    attempt: Attempt | None
    tasks: list[int]
    shares: Shares
    known_as: KnownAs

    @property
    def where(self) -> str:
        if attempt := self.attempt:
            return f"stage {attempt.label}{known_as('stage', attempt.stage_id, attempt.info.rdd.name)}"
        return "between jobs" if self.job is None else f"job {self.job}, before its first stage"

    @property
    def cause(self) -> Cause:
        return self.shares.most_common(1)[0][0]


def stretches(history: History, breakdown: Breakdown) -> list[Stretch]:
    ids = {job: history.job_label(job_id) for job_id, job in history.jobs.items()}
    found = []
    # An attempt that jobs share is one stretch, and goes under the last of them.
    for _, group in groupby(breakdown.steps, key=lambda step: step.leg.attempt or step.leg.job):
        steps = list(group)
        job, attempt = steps[-1].leg.job, steps[-1].leg.attempt
        tasks = list(dict.fromkeys(step.leg.launch.task.task_id for step in steps if step.leg.launch))
        since, until = steps[0].leg.since, steps[-1].leg.until
        name = history.names.stage(attempt.info.rdd.name) if attempt else history.names.job(job.name if job else "")
        found.append(Stretch(since, until, ids[job] if job else None, attempt, tasks, total(steps), name))
    return found


def highlights(history: History, why: Why, breakdown: Breakdown, result: Result, found: list[Finding]) -> list[str]:
    """Why the first unsuccessful job ended so, and what lay behind the longest step of each large cause."""
    lines = [why.outcome(job) for job in result.jobs if job.status in ("failed", "stuck")][:1]
    lines += losses(history, breakdown.end)
    ranked = breakdown.shares.most_common()
    notable = _NOTABLE * breakdown.shares.total()
    others = [(cause, time) for cause, time in ranked[1:] if time >= notable and cause not in _ORDINARY]
    for cause, _ in (ranked[:1] + others)[:_MOST_CAUSES]:
        step = max(breakdown.steps, key=lambda step: (step.shares[cause], step.leg.kind == "waiting"))
        is_hiccup = history.is_recorded and step.shares[cause] < SECOND  # a real cluster has many
        if is_hiccup or _is_told(step, cause, found):
            continue
        if history.is_recorded and cause is Cause.ALL_SLOTS_BUSY:
            lines += why_full(history, breakdown)
        else:
            lines += why.step(step, cause)
    return list(dict.fromkeys(lines))


def _is_told(step: Step, cause: Cause, found: list[Finding]) -> bool:
    name = step.leg.attempt and step.leg.attempt.info.rdd.name
    return any(each.kind in _TOLD_BY.get(cause, ()) and name in each.rdds for each in found)
