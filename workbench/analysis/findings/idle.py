"""A cluster that is held, and mostly not used."""

from collections.abc import Iterator
from itertools import pairwise

from sparksim.analysis.breakdown import Breakdown
from sparksim.analysis.findings.finding import Finding, FindingKind
from sparksim.analysis.history import History
from sparksim.analysis.occupancy import Level
from sparksim.analysis.words import span
from sparksim.messages import SECOND
from sparksim.policies import settings
from sparksim.support.wording import core_hours

_MOSTLY = 0.5
# Dynamic allocation gives back no executor that has been idle for less, unless it is told to.
_WORTH_RELEASING = 60 * SECOND


def idle_cluster(history: History, breakdown: Breakdown) -> Iterator[Finding]:
    """Its time is that in which most of the cores were idle. A task keeps all the cores of its slot from others."""
    start, end, executors = breakdown.start, breakdown.end, history.executors.values()
    held = Level((each.added, each.removed, each.cores) for each in executors)
    busy = Level(
        (launch.started, min(launch.ended, each.removed), -(-each.cores // max(1, slots[launch.task.profile])))
        for each in executors
        if (slots := _slots(history, each.profile, each.cores, {launch.task.profile for launch in each.launches}))
        for launch in each.launches
    )
    idle = time = 0
    for since, until in pairwise(sorted({start, end, *held.changes(start, end), *busy.changes(start, end)})):
        free = max(0, held.at(since) - busy.at(since))
        idle += free * (until - since)
        time += (until - since) * (free > _MOSTLY * held.at(since))
    whole = held.area(start, end)
    if history.is_local or idle <= _MOSTLY * whole or time < _WORTH_RELEASING:
        return
    pauses = [step.leg for step in breakdown.steps if step.leg.kind == "no_job"]
    jobless = sum(leg.until - leg.since for leg in pauses)
    summary = f"{idle / whole:.0%} of the cores' time was idle: {core_hours(idle / SECOND)} of "
    summary += f"{core_hours(whole / SECOND)} core-hours."
    if jobless >= _WORTH_RELEASING:
        summary += f" For {span(jobless)} no job ran."
    if history.conf[settings.DYNAMIC_ALLOCATION]:
        remedy, what_if = "Release idle executors sooner, or keep fewer", f"{settings.IDLE_TIMEOUT.key}=15s"
    else:
        remedy, what_if = (
            "Turn on dynamic allocation, or use fewer executors",
            f"{settings.DYNAMIC_ALLOCATION.key}=true",
        )
    evidence = {
        "idle_share": round(idle / whole, 4),
        "idle_core_hours": round(idle / SECOND / 3600, 6),
        "seconds_with_no_job": jobless / SECOND,
    }
    yield Finding(FindingKind.IDLE_CLUSTER, time / SECOND, summary, evidence, remedy, ("--conf", what_if))


def _slots(history: History, own: int, cores: int, profiles: set[int]) -> dict[int, int]:
    """How many tasks of each profile such an executor runs at once."""
    room = history.profiles.room(own, cores)
    return {profile: room.slots(history.profiles[profile]) for profile in profiles}
