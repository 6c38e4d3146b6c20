"""Remedies for how many executors there are, and when: dynamic allocation, pods and the cluster's size."""

import math
from bisect import bisect_left
from collections.abc import Iterator

from sparksim.analysis.breakdown import Cause
from sparksim.analysis.candidates import Candidate, Evidence, treats
from sparksim.analysis.records import ExecutorHistory
from sparksim.analysis.subject import Change
from sparksim.messages import NEVER, SECOND
from sparksim.policies import settings as s
from sparksim.scenario import resolve
from sparksim.support.wording import plural

_GRANTS = ("the cluster has the executors to give, and they start as quickly as in this run",)
_SHORT_IDLE = 15  # seconds
_IDLE = 0.1  # the share of the slots' time that must go unused


def _is_dynamic(run: Evidence) -> bool:
    return run.conf[s.DYNAMIC_ALLOCATION] and not run.master.is_local


def _idles(run: Evidence) -> bool:
    """Whether slots went unused for a notable part of the time that they were held."""
    end = run.breakdown.end + round((resolve.stops_after(run.scenario)) * SECOND)
    held = sum(each.slots * max(0, min(each.removed, end) - each.added) for each in run.executors)
    busy = sum(min(each.ended, end) - each.started for each in run.history.launches.values())
    return busy < (1 - _IDLE) * held


@treats("Idle executors in a cluster of fixed size", s.DYNAMIC_ALLOCATION, s.SHUFFLE_TRACKING, s.EXECUTOR_CORES)
def going_dynamic(run: Evidence) -> Iterator[Candidate]:
    if run.master.is_local or _is_dynamic(run) or not run.most_executors or not _idles(run):
        return
    most = run.most_executors
    on = run.with_values({s.DYNAMIC_ALLOCATION: True, s.MAX_EXECUTORS: most})
    if len(sizes := {each.cores for each in run.executors}) == 1:
        # Unless it is told, a standalone driver takes an executor to have one core, and asks for too many.
        on = on.then(run.with_values({s.EXECUTOR_CORES: sizes.pop()}))
    summary = f"Turn on dynamic allocation, with up to {plural(most, 'executor')}"
    assumes = ("a released executor costs nothing",)
    if s.outputs_outlive_executors(run.conf):
        yield Candidate("dynamic", summary, on, assumes, thrifty=True)
        return
    yield Candidate("dynamic", summary, on.then(run.with_values({s.SHUFFLE_TRACKING: True})), assumes, thrifty=True)
    if run.master.kind != "k8s":
        served = on.then(run.with_values({s.SHUFFLE_SERVICE: True}))
        yield Candidate("dynamic", summary, served, (*assumes, "every host runs the shuffle service"), thrifty=True)


@treats(
    "Tasks that wait for dynamic allocation",
    *(s.MIN_EXECUTORS, s.INITIAL_EXECUTORS, s.MAX_EXECUTORS, s.BACKLOG_TIMEOUT, s.SUSTAINED_BACKLOG_TIMEOUT),
)
def growing(run: Evidence) -> Iterator[Candidate]:
    conf = run.conf
    if not _is_dynamic(run):
        return
    if run.breakdown.shares[Cause.WAITING_FOR_EXECUTORS]:
        warm = min(run.most_executors, conf[s.MAX_EXECUTORS])
        if warm > s.initial_executors(conf):
            change = run.with_values({s.INITIAL_EXECUTORS: warm})
            yield Candidate("warm", f"Start with {plural(warm, 'executor')}", change, _GRANTS)
        if warm > conf[s.MIN_EXECUTORS]:
            change = run.with_values({s.MIN_EXECUTORS: warm})
            yield Candidate("warm", f"Keep {plural(warm, 'executor')} ready", change, _GRANTS)
        change = run.at_most({s.BACKLOG_TIMEOUT: "1s", s.SUSTAINED_BACKLOG_TIMEOUT: "1s"})
        yield Candidate("backlog", "Ask for executors sooner", change, _GRANTS)
    yield Candidate("ratio", "Ask for a slot per task", run.with_values({s.ALLOCATION_RATIO: 1}), _GRANTS)
    wanted = max((change.target for change in run.history.targets), default=0)
    if max(wanted, s.initial_executors(conf)) >= (most := conf[s.MAX_EXECUTORS]):
        yield resized(run, 2 * most)._replace(family="most")


@treats(
    "Idle executors under dynamic allocation",
    *(s.ALLOCATION_RATIO, s.SHUFFLE_TRACKING_TIMEOUT, s.CACHED_IDLE_TIMEOUT, s.IDLE_TIMEOUT),
)
def shrinking(run: Evidence) -> Iterator[Candidate]:
    if not _is_dynamic(run):
        return
    if _idles(run):
        for share in 0.5, 0.25, 0.1:
            change = run.with_values({s.ALLOCATION_RATIO: f"{share * run.conf[s.ALLOCATION_RATIO]:g}"})
            yield Candidate("lower ratio", "Ask for fewer executors for the same backlog", change, thrifty=True)
    kept = {cause for executor in run.executors for cause in _kept_idle(run, executor)}
    for cause, setting, value, summary in (
        ("shuffle_output", s.SHUFFLE_TRACKING_TIMEOUT, "60s", "Release executors that hold only old output"),
        ("cached_blocks", s.CACHED_IDLE_TIMEOUT, "60s", "Release idle executors that hold cached data"),
        ("idle_timeout", s.IDLE_TIMEOUT, f"{_SHORT_IDLE}s", "Release idle executors sooner"),
        ("minimum", s.MIN_EXECUTORS, "1", "Keep fewer idle executors"),
    ):
        if cause in kept:
            yield Candidate(cause, summary, run.at_most({setting: value}), thrifty=True)


def _kept_idle(run: Evidence, executor: ExecutorHistory) -> Iterator[str]:
    """Why it was kept, each time that it then idled for long. What follows the last job counts only if it is known."""
    end = min(executor.removed, run.breakdown.end + round((run.scenario.stops_after or 0) * SECOND))
    starts = [*(each.started for each in executor.launches), NEVER]
    for each in executor.kept:
        if min(end, starts[bisect_left(starts, each.time)]) - each.time > _SHORT_IDLE * SECOND:
            yield each.cause


def _fills_in_batches(run: Evidence) -> bool:
    on_kubernetes = run.master.kind == "k8s" and run.scenario.cluster.on_demand is not None
    return on_kubernetes and run.most_executors > min(run.conf[s.POD_BATCH_SIZE], run.conf[s.MAX_PENDING_PODS])


@treats("More pods than Spark creates at a time", s.POD_BATCH_SIZE, s.POD_BATCH_DELAY, s.MAX_PENDING_PODS)
def pods(run: Evidence) -> Iterator[Candidate]:
    if _fills_in_batches(run):
        size, pending, most = run.conf[s.POD_BATCH_SIZE], run.conf[s.MAX_PENDING_PODS], run.most_executors
        larger = {s.POD_BATCH_SIZE: max(size, min(most, 5 * size)), s.MAX_PENDING_PODS: max(pending, most)}
        change = run.with_values(larger).then(run.at_most({s.POD_BATCH_DELAY: "1s"}))
        yield Candidate("pods", "Create more pods at a time", change, ("Kubernetes starts them just as quickly",))


@treats("Any run", s.EXECUTOR_INSTANCES)
def size(run: Evidence) -> Iterator[Candidate]:
    if (now := size_of(run)) is None:
        return
    if run.failing or any(each.started > each.ready for each in run.history.launches.values()):
        more = {math.ceil(1.5 * now), max(1, 2 * now)}
        for check in (check for job in run.history.jobs.values() for check in job.barrier_checks[-1:] if check.slots):
            more.add(math.ceil(now * check.tasks / check.slots))
        if not _is_dynamic(run):
            yield from (resized(run, count) for count in sorted(more - {0}))
        elif run.is_log:  # in a scenario, fixed executors would skip their start-up, and that would pass for a gain
            for count in sorted(more - {0}):
                summary = f"Hold {plural(count, 'executor')} throughout, in place of dynamic allocation"
                yield Candidate("more", summary, Change(executors=count))
    # Leaving out the slow executors would be a gain of another kind, and pass for one of size.
    if len({group.slowdown for group in resolve.executor_groups(run.scenario)}) <= 1:
        yield from (resized(run, count) for count in sorted({now // 4, now // 2, 3 * now // 4} - {0}))


def size_of(run: Evidence) -> int | None:
    """The executors, or in local mode the cores, if there is a fair way to try another number."""
    cluster = run.scenario.cluster
    if run.master.is_local:
        return run.master.threads
    if any(profile.executor for profile in run.scenario.profiles.values()):
        return None
    if _fills_in_batches(run) and not (run.is_log or cluster.executors or _is_dynamic(run)):
        return None  # `--executors` would skip the batches, and that gain would pass for one of size
    return run.most_executors if run.is_log or cluster.on_demand else len(resolve.placements(run.scenario))


def resized(run: Evidence, count: int) -> Candidate:
    now = size_of(run) or 0
    summary, change = f"Use {plural(count, 'executor')} instead of {now:,}", Change(executors=count)
    assumes: tuple[str, ...] = () if run.is_log else ("tasks take no longer in a cluster of that size",)
    if run.master.is_local:
        summary, change = f"Use {plural(count, 'core')} instead of {now:,}", Change(cores=count)
    elif _is_dynamic(run):
        summary, assumes = f"Allow up to {plural(count, 'executor')}", _GRANTS * (count > now)
        change = run.with_values({s.MAX_EXECUTORS: count})
        starts = (each for each in (s.MIN_EXECUTORS, s.INITIAL_EXECUTORS, s.EXECUTOR_INSTANCES) if each in run.conf)
        change = change.then(run.at_most(dict.fromkeys(starts, count)))
    elif count > now and run.scenario.cluster.on_demand and not run.is_log:
        assumes += ("added executors skip the cluster's `startup` time",)
    return Candidate("more" if count > now else "fewer", summary, change, assumes, thrifty=count < now)
