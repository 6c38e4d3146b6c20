"""Puts the change in a stage's time down to what changed.

A stage's time is its tasks' time over how many ran at once, so in logarithms the changes in those two add up. Each
factor takes as much of either as its own measured change can explain. What none can explain is the tasks' own speed.
"""

from collections import defaultdict
from enum import StrEnum
from math import ceil, isclose, log

from sparksim.analysis.comparing.measures import StageMeasures


class Factor(StrEnum):
    DATA = "data"
    TASKS = "tasks"
    SLOTS = "slots"
    PARTITIONS = "partitions"
    SKEW = "skew"
    FAILURES = "failures"
    DRIVER = "driver"
    LOCALITY = "locality"
    OVERLAP = "overlap"
    STAGES = "stages"

    def label(self, seconds: float) -> str:
        return _LABELS[self][seconds < 0]


# As they make a run longer, and shorter.
_LABELS = {
    Factor.DATA: ("more data", "less data"),
    Factor.TASKS: ("slower tasks", "faster tasks"),
    Factor.SLOTS: ("fewer slots", "more slots"),
    Factor.PARTITIONS: ("other partitions", "other partitions"),
    Factor.SKEW: ("more skew", "less skew"),
    Factor.FAILURES: ("failures", "failures"),
    Factor.DRIVER: ("a slower driver", "a faster driver"),
    Factor.LOCALITY: ("longer locality waits", "shorter locality waits"),
    Factor.OVERLAP: ("less overlap", "more overlap"),
    Factor.STAGES: ("added stages", "dropped stages"),
}

Seconds = defaultdict[Factor, float]


def factors(old: StageMeasures, new: StageMeasures, *, slots_follow_tasks: bool) -> Seconds:
    """The parts add up to the change. `slots_follow_tasks` says that dynamic allocation was on."""
    seconds = Seconds(float)
    if not (old.whole and new.whole):
        seconds[Factor.FAILURES] = new.seconds - old.seconds
        return seconds
    # The logarithmic mean of the two times turns logarithms into seconds with nothing left over.
    same = isclose(old.useful, new.useful, rel_tol=1e-6)
    scale = old.useful if same else (new.useful - old.useful) / log(new.useful / old.useful)
    for factor, growth in _growths(old, new, slots_follow_tasks).items():
        seconds[factor] = scale * growth
    seconds[Factor.FAILURES] += new.wasted - old.wasted
    seconds[Factor.SLOTS] += new.without_slots - old.without_slots
    seconds[_delayer(old, new)] += new.without_launch - old.without_launch
    return seconds


class _Unexplained:
    """A change, as a logarithm, from which explanations take their shares."""

    def __init__(self, growth: float) -> None:
        self.left = growth

    def take(self, *estimates: float) -> float:
        """As much as the boldest estimate that points the same way."""
        taken = min(max(self.left, min(0, *estimates)), max(0, *estimates))
        self.left -= taken
        return taken


def _growths(old: StageMeasures, new: StageMeasures, slots_follow_tasks: bool) -> Seconds:
    def growth(before: float, after: float) -> float:
        return log(after / before) if before > 0 and after > 0 else 0

    # Each map task may write a row for every key, so more of them make more rows out of the same data.
    rows = growth(old.rows, new.rows)
    fed = growth(old.parents_rows, new.parents_rows)
    repeated = _Unexplained(rows - fed).take(growth(old.parents_tasks, new.parents_tasks) - fed) if rows else 0
    repeated *= bool(old.parents_rows and new.parents_rows)
    data = [rows - repeated, growth(old.file_bytes, new.file_bytes)]
    if not (old.rows and new.rows):  # an old log counts no rows, and a stage may make its own
        data.append(growth(old.shuffle_read or old.shuffle_written, new.shuffle_read or new.shuffle_written))

    # Spark cuts more tasks for more data and for more cores. Only the rest is a change of partitions.
    count = _Unexplained(recut := growth(old.tasks, new.tasks))
    recut_for = {
        Factor.DATA: count.take(*data),
        Factor.SLOTS: 0 if slots_follow_tasks else count.take(growth(old.slots, new.slots)),
        Factor.PARTITIONS: count.left,
    }

    found = Seconds(float)
    work = _Unexplained(growth(old.task_time, new.task_time))
    pace = _Unexplained(growth(old.useful, new.useful) - work.left)
    found[Factor.DATA] = work.take(*data)
    found[Factor.PARTITIONS] = work.take(count.left, repeated)  # each task has a cost of its own

    # Slots count only as far as the run with fewer had tasks for them.
    demand = min(old, new, key=lambda each: each.slots).demand
    found[Factor.SLOTS] = pace.take(
        growth(min(new.slots, demand), min(old.slots, demand)),
        growth(_waves(demand, old.slots), _waves(demand, new.slots)),
    )
    slots = max(old.slots, new.slots)
    cut = pace.take(
        growth(min(new.tasks, slots), min(old.tasks, slots)),
        growth(*(_waves(each.tasks, slots) / each.tasks for each in (old, new))),
    )
    for factor, part in recut_for.items():
        found[factor] += cut * part / recut if recut else 0
    if old.largest and new.largest:
        found[Factor.SKEW] = pace.take(growth(*(max(1, each.largest * min(each.tasks, slots)) for each in (old, new))))
    found[Factor.OVERLAP] = pace.take(growth(*(min(1, (it.useful + it.wasted) / it.running) for it in (old, new))))
    # A retry may run alone after all the rest, and a locality wait leaves slots free.
    for factor, before, after in (
        (Factor.FAILURES, old.retrying, new.retrying),
        (_delayer(old, new), old.launched_late, new.launched_late),
    ):
        found[factor] = pace.take(growth(1 - after / new.useful, 1 - before / old.useful))
    found[Factor.TASKS] = work.left + pace.left
    return found


def _delayer(old: StageMeasures, new: StageMeasures) -> Factor:
    """What kept tasks waiting beside free slots."""
    return Factor.LOCALITY if old.waited_for_locality or new.waited_for_locality else Factor.DRIVER


def _waves(tasks: int, slots: float) -> int:
    return ceil(tasks / round(slots))
