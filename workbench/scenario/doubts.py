"""What a log cannot show about a changed run. Each doubt has other readings, which are scenarios to simulate.

A doubt on which the change does not bear has no readings, so it costs no run. docs/predictions.md gives their reasons.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from math import log2
from typing import Any, NamedTuple

from sparksim.scenario import limits, resolve
from sparksim.scenario.lineage import partition_counts
from sparksim.scenario.model import Scenario
from sparksim.scenario.rdds import Contention, Distribution, Rdd

Change = Callable[[Scenario], Scenario]

# The part of the time that a log leaves unexplained which a reading puts down to one cause.
_UNSEEN = 1 / 3
# How far a measured figure may be out, as a factor either way.
_OVERHEAD, _STORAGE, _RECOMPUTE = 2, 1.25, 2
# Rows take some ten times their shuffled size in memory, so less than this fits in Spark's default executor.
_NEVER_SPILLS = 32 * 2**20
# Spilling writes rows out and reads them back. What that adds to a task for each doubling of its rows, and at most.
_SPILL_STEP, _SPILL_MOST = 0.15, 0.5


class Shape(NamedTuple):
    """How an RDD's work is laid out."""

    partitions: int
    in_cluster: int  # its tasks that run at once
    on_executor: int
    shuffled: float  # the bytes that it reads from shuffles


@dataclass(frozen=True)
class WhatIf:
    """A scenario as it was measured, a change, and what that makes of it."""

    before: Scenario
    change: Change
    after: Scenario

    @cached_property
    def shapes(self) -> dict[str, tuple[Shape, Shape]]:
        """Each RDD's, before and after."""
        old, new = _shapes(self.before), _shapes(self.after)
        return {name: (old[name], new[name]) for name in old}

    @cached_property
    def is_resized(self) -> bool:
        return resolve.slots(self.before) != resolve.slots(self.after)

    @cached_property
    def recut(self) -> set[str]:
        """The RDDs whose tasks have other work than they had."""
        return {name for name, (old, new) in self.shapes.items() if old.partitions != new.partitions} | {
            name for name, rdd in self.before.rdds.items() if rdd.time != self.after.rdds[name].time
        }

    def edited(self, updates: dict[str, dict[str, Any]]) -> Scenario:
        """With other values for these keys of the changed RDDs."""
        return _with_rdds(self.after, updates)

    def remeasured(self, updates: dict[str, dict[str, Any]]) -> Scenario:
        """As if the log had given other values for these keys of its RDDs."""
        return self.change(_with_rdds(self.before, updates)) if updates else self.after


class Doubt(NamedTuple):
    name: str
    about: str
    remedy: str  # the run that would settle it
    readings: Callable[[WhatIf], Iterator[Scenario]]


def _contention(what_if: WhatIf, key: str, at_once: Callable[[Shape], int]) -> Iterator[Scenario]:
    """Half the share that was seen; or, on the busier of the two clusters, part of what was not seen as well."""
    less: dict[str, dict[str, Any]] = {}
    more: dict[str, dict[str, Any]] = {}
    for name, rdd in what_if.after.rdds.items():
        seen: Contention | None = getattr(rdd, key)
        old, new = map(at_once, what_if.shapes[name])
        if seen and old != new:
            unseen = _UNSEEN * max(0, (seen.at_most or 0) - seen.share)
            unseen /= unseen + (1 - unseen) * max(1, new / seen.tasks)  # as a share on the measured cluster
            less[name] = {key: seen.model_copy(update={"share": seen.share / 2})}
            more[name] = {key: seen.model_copy(update={"share": seen.share + unseen})}
    yield from map(what_if.edited, (less, more))


def _overhead(what_if: WhatIf) -> Iterator[Scenario]:
    measured = {name: rdd for name, rdd in what_if.before.rdds.items() if name in what_if.recut and rdd.overhead}
    for factor in 1 / _OVERHEAD, _OVERHEAD:
        yield what_if.remeasured({name: {"overhead": rdd.overhead * factor} for name, rdd in measured.items()})


def _warm_up(what_if: WhatIf) -> Iterator[Scenario]:
    """A stage that ran in one wave shows no warm task, so part of even its quickest may have been warm-up."""
    updates = {}
    for name, (old, new) in what_if.shapes.items():
        rdd = what_if.before.rdds[name]
        if old.partitions == old.in_cluster and (new.partitions > new.in_cluster or name in what_if.recut):
            times = rdd.time if isinstance(rdd.time, tuple) else (rdd.time,) if isinstance(rdd.time, float) else ()
            if not rdd.cache and (cold := _UNSEEN * (min(times, default=0) - rdd.overhead)) > 0:
                warm = tuple(time - cold for time in times)
                updates[name] = {"time": warm if len(warm) > 1 else warm[0], "setup": rdd.setup + cold}
    yield what_if.remeasured(updates)


def _placement(what_if: WhatIf) -> Iterator[Scenario]:
    """No task waits for its input's hosts; or each block has one copy fewer."""
    rdds = what_if.before.rdds
    moved = {name: rdd.replicas for name, rdd in rdds.items() if rdd.replicas and what_if.is_resized}
    yield what_if.edited({name: {"locations": (), "replicas": None} for name in moved})
    yield what_if.remeasured({name: {"replicas": copies - 1} for name, copies in moved.items() if copies > 1})


def _cache(what_if: WhatIf) -> Iterator[Scenario]:
    cluster, cached = what_if.after.cluster, [rdd.cache_size for rdd in what_if.after.rdds.values() if rdd.cache_size]
    if not cluster.storage_memory or cluster.recorded_evictions or sum(cached) * _STORAGE <= cluster.storage_memory:
        return
    for power in -1, 1:
        room, slowdown = cluster.storage_memory / _STORAGE**power, cluster.recompute_slowdown * _RECOMPUTE**power
        changed = cluster.model_copy(update={"storage_memory": round(room), "recompute_slowdown": max(1, slowdown)})
        yield what_if.after.model_copy(update={"cluster": changed})


def _spill(what_if: WhatIf) -> Iterator[Scenario]:
    """Where an executor holds more shuffled rows at once, it starts to spill. Where it holds fewer, it stops."""
    slower, quicker = {}, {}
    for name, shapes in what_if.shapes.items():
        old, new = (max(_NEVER_SPILLS, each.shuffled * each.on_executor / max(1, each.partitions)) for each in shapes)
        rdd, factor = what_if.after.rdds[name], 1 + min(_SPILL_MOST, _SPILL_STEP * abs(log2(new / old)))
        if new > old:
            slower[name] = {"time": _scaled(rdd, factor)}
        elif new < old:
            quicker[name] = {"time": _scaled(rdd, 1 / factor)}
    yield from map(what_if.edited, (quicker, slower))


_OTHER_SIZE = "A run with another number of executors, given to --calibrate"
DOUBTS = (
    Doubt(
        "contention",
        "how much tasks slow each other down across the cluster",
        _OTHER_SIZE,
        lambda what_if: _contention(what_if, "cluster_contention", lambda shape: shape.in_cluster),
    ),
    Doubt(
        "crowding",
        "how much an executor's tasks slow each other down",
        "A run with other cores per executor, given to --calibrate",
        lambda what_if: _contention(what_if, "executor_contention", lambda shape: shape.on_executor),
    ),
    Doubt("overhead", "how much of a task's time is fixed", "A run with partitions nearer the new size", _overhead),
    Doubt("warm_up", "how much of a task's time was warm-up", "A run on fewer cores, given to --calibrate", _warm_up),
    Doubt("placement", "where the input would lie", _OTHER_SIZE, _placement),
    Doubt(
        "cache",
        "what fits in the cache, and what a miss costs",
        "A run on fewer executors, given to --calibrate",
        _cache,
    ),
    Doubt("spill", "whether tasks spill to disk", "A run with as much data for each task", _spill),
)


def _shapes(scenario: Scenario) -> dict[str, Shape]:
    counts, slots = partition_counts(scenario.rdds), resolve.slots(scenario)

    def written(name: str) -> int:
        output = scenario.rdds[name].output
        return sum(output) if isinstance(output, tuple) else output * counts[name]

    shapes = {}
    for name, rdd in scenario.rdds.items():
        in_cluster, on_executor = (min(most, counts[name]) for most in slots[rdd.profile])
        shapes[name] = Shape(counts[name], in_cluster, on_executor, sum(map(written, rdd.shuffle)))
    return shapes


def _with_rdds(scenario: Scenario, updates: dict[str, dict[str, Any]]) -> Scenario:
    rdds = {name: scenario.rdds[name].model_copy(update=update) for name, update in updates.items()}
    return scenario.model_copy(update={"rdds": scenario.rdds | rdds})


def _scaled(reader: Rdd, factor: float) -> Distribution | tuple[float, ...] | float:
    if isinstance(reader.time, Distribution):
        return reader.time.scaled(factor)
    if isinstance(reader.time, tuple):
        return tuple(min(time * factor, limits.SECONDS) for time in reader.time)
    return min((1 if reader.time is None else reader.time) * factor, limits.SECONDS)
