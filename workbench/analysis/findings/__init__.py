"""What the metrics of a run show to be wrong, with the evidence and the time on the critical path."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace

from sparksim.analysis.breakdown import Breakdown, Step
from sparksim.analysis.findings import metrics, partitions
from sparksim.analysis.findings.finding import Finding, FindingKind
from sparksim.analysis.findings.idle import idle_cluster
from sparksim.analysis.findings.stage import StageCase
from sparksim.analysis.history import History
from sparksim.analysis.records import StageHistory
from sparksim.analysis.words import some
from sparksim.messages import SECOND
from sparksim.support.wording import duration

__all__ = ["Finding", "FindingKind", "findings", "of_stage"]

_OF_A_STAGE = (
    partitions.skew,
    partitions.too_few_tasks,
    partitions.tiny_tasks,
    metrics.spill,
    metrics.gc,
    metrics.fetch_wait,
    metrics.out_of_memory,
)
# What a finding must touch to be told: a share of the time with a job running, and seconds.
_LEAST_SHARE, _LEAST_SECONDS = 0.05, 1


def findings(history: History, breakdown: Breakdown) -> list[Finding]:
    """Running out of memory comes first, as it fails jobs. The rest go by their time, and an idle cluster last."""
    steps: defaultdict[int, list[Step]] = defaultdict(list)
    for step in breakdown.steps:
        if step.leg.attempt:
            steps[step.leg.attempt.stage_id].append(step)
    alike: defaultdict[Hashable, list[Finding]] = defaultdict(list)
    for stage_id, stage in history.stages.items():
        for finding in _all_of(StageCase(history, breakdown, stage, steps[stage_id])):
            alike[_likeness(finding)].append(finding)
    job_time = sum(step.length for step in breakdown.steps if step.leg.job) / SECOND
    found = [*_notable(list(alike.values()), max(_LEAST_SECONDS, _LEAST_SHARE * job_time))]
    found += metrics.lost_between_tasks(history)
    found.sort(key=lambda each: (each.kind is not FindingKind.OUT_OF_MEMORY, -each.seconds))
    return [*found, *idle_cluster(history, breakdown)]


def of_stage(history: History, breakdown: Breakdown, stage: StageHistory) -> Iterator[str]:
    """In words, measured against the stage's own time on the critical path."""
    steps = [step for step in breakdown.steps if step.leg.attempt in stage.attempts]
    least = _LEAST_SHARE * sum(step.length for step in steps) / SECOND
    for finding in _all_of(StageCase(history, breakdown, stage, steps)):
        if finding.seconds >= least or finding.kind is FindingKind.OUT_OF_MEMORY:
            yield f"{finding.heading}. {finding.summary} {finding.cure}"


def _all_of(case: StageCase) -> Iterator[Finding]:
    return (finding for look in _OF_A_STAGE if case.stage.attempts for finding in look(case))


def _likeness(finding: Finding) -> Hashable:
    """A loop runs the same code again and again, and one change mends all its stages."""
    name = finding.known_as
    code = (name.call_site, name.operators) if name.call_site else finding.rdds
    return finding.kind, finding.remedy, code


def _notable(groups: list[list[Finding]], least: float) -> Iterator[Finding]:
    """Stages that are too small to tell of by themselves may still add up."""
    rest: defaultdict[FindingKind, list[Finding]] = defaultdict(list)
    for group in groups:
        if sum(each.seconds for each in group) >= least:
            yield _together(group)
        else:
            rest[group[0].kind] += group
    for kind, group in rest.items():
        if kind is FindingKind.OUT_OF_MEMORY or sum(each.seconds for each in group) >= least:
            yield _together(group)


def _together(group: list[Finding]) -> Finding:
    """One finding, with the evidence of the costliest stage."""
    first, *_ = group = sorted(group, key=lambda each: -each.seconds)
    group = [each for each in group if each is first or each.seconds or each.kind is FindingKind.OUT_OF_MEMORY]
    if len(group) == 1:
        return first
    seconds, stages = round(sum(each.seconds for each in group), 6), tuple(each.stages[0] for each in group)
    lone = first.kind is FindingKind.TOO_FEW_TASKS and all(each.evidence["tasks"] == 1 for each in group)
    count = f"{len(group):,} {'one-task ' * lone}stages"
    verb = "take" if lone else "have this, for"
    options = dict.fromkeys(each.what_if for each in group)
    return replace(
        first,
        seconds=seconds,
        summary=f"{count} {verb} {duration(seconds)} ({some('stage', sorted(stages))}). {first.summary}",
        stages=stages,
        rdds=tuple(dict.fromkeys(each.rdds[0] for each in group)),
        what_if=tuple(word for option in options for word in option),
    )
