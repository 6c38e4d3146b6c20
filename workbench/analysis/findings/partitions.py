"""Work that is badly cut: into uneven tasks, too few, or too many."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from operator import attrgetter
from statistics import median_low

from sparksim.analysis.breakdown import Cause, total
from sparksim.analysis.findings.finding import Finding, FindingKind
from sparksim.analysis.findings.stage import StageCase
from sparksim.analysis.records import STRAGGLER_FACTOR, Launch, Metrics
from sparksim.analysis.words import span
from sparksim.eventlog.names import PartitionedBy
from sparksim.messages import MILLISECOND, SECOND
from sparksim.support.wording import data_size, plural

# Spark's tuning guide gives 200 ms as the shortest task that it runs efficiently.
_TINY = 200 * MILLISECOND
_TINY_WAVES = 4
# A stage has too few tasks if its waves fill no more than this share of the slots.
_FILLED = 0.75

# What a task can have more of than its peers, the most telling first.
_MEASURES: dict[str, tuple[str, Callable[[int], str]]] = {
    "rows": ("read {} of the rows", "{:,}".format),
    "bytes": ("read {} of the bytes", data_size),
    "rows_written": ("wrote {} of the rows", "{:,}".format),
    "work": ("has {} of the work", span),
}
_BY_FILES = "spark.sql.files.maxPartitionBytes"
_BY_SQL = "spark.sql.shuffle.partitions"
# How a stage came by its tasks, and what gives it more or fewer.
_PARTITIONERS: dict[PartitionedBy | None, tuple[str, str, str]] = {
    PartitionedBy.REPARTITION: ("was repartitioned to", "Give repartition a larger number", "Repartition to fewer"),
    PartitionedBy.COALESCE: (
        "was coalesced to",
        "Give coalesce a larger number, or use repartition, which leaves the work before it parallel",
        "Give coalesce a smaller number",
    ),
    PartitionedBy.SINGLE_PARTITION: (
        "gathers all its rows in",
        "Give its window or aggregate a key, or drop the limit that needs one partition",
        "",
    ),
    PartitionedBy.ADAPTIVE: (
        "was cut by adaptive execution into",
        "Have it coalesce less (spark.sql.adaptive.coalescePartitions)",
        "Raise spark.sql.adaptive.advisoryPartitionSizeInBytes",
    ),
    PartitionedBy.SQL_SHUFFLE: ("reads a shuffle in", f"Raise {_BY_SQL}", f"Lower {_BY_SQL}"),
    PartitionedBy.SHUFFLE: (
        "reads a shuffle in",
        "Give the shuffle more partitions",
        "Give the shuffle fewer partitions",
    ),
    PartitionedBy.FILES: (
        "reads its files in",
        f"Lower {_BY_FILES}, if the files can be split",
        f"Compact small files, or raise {_BY_FILES}",
    ),
    PartitionedBy.BLOCKS: (
        "reads its files in",
        "Read the input in smaller splits",
        "Compact small files, or coalesce",
    ),
    PartitionedBy.COLLECTION: ("slices a collection into", "Give it more slices", "Give it fewer slices"),
    None: ("has", "Give it more partitions", "Give it fewer partitions"),
}


def skew(case: StageCase) -> Iterator[Finding]:
    """A straggler whose data can account for its time. One that is slow on an ordinary share is no skew."""
    late: Counter[Launch] = Counter()
    for step, launch in case.running():
        late[launch.original] += step.shares[Cause.STRAGGLERS_OR_SKEW]
    if not +late:
        return
    done = {each.task.partition: case.history.metrics(each) for each in case.launches if each.succeeded}
    usual = Metrics(*map(median_low, zip(*done.values(), strict=True)))

    def excess(launch: Launch) -> str | None:
        own, slower = done.get(launch.task.partition), launch.took / (case.stage.median or 1)
        # A join's time can grow with the square of its rows.
        bar = max(STRAGGLER_FACTOR, math.sqrt(slower))
        return next((it for it in _MEASURES if own and getattr(own, it) > bar * getattr(usual, it)), None)

    skewed = [(launch, time, measure) for launch, time in (+late).most_common() if (measure := excess(launch))]
    if not skewed:
        return
    worst, _, measure = skewed[0]
    amount, median = getattr(done[worst.task.partition], measure), getattr(usual, measure)
    share, (verb, unit) = amount / sum(map(attrgetter(measure), done.values())), _MEASURES[measure]
    part = f"{share:.0%}" if share >= 0.1 else "more than its share"
    took = min(worst.ended, case.breakdown.end) - worst.started
    yield case.finding(
        FindingKind.SKEW,
        sum(time for _, time, _ in skewed),
        f"has {plural(len(done), 'task')}, and one {verb.format(part)}: {unit(amount)}, against a median of "
        f"{unit(median)}. That is task {worst.task.task_id}, which ran for {span(took)}",
        _cure_for_skew(case),
        *("--even", case.rdd),
        task=worst.task.task_id,
        measure=measure,
        amount=amount / SECOND if measure == "work" else amount,
        median=median / SECOND if measure == "work" else median,
        share=round(share, 4),
        task_seconds=took / SECOND,
        median_seconds=(case.stage.median or 0) / SECOND,
    )


def _cure_for_skew(case: StageCase) -> str:
    if not case.stage.info.parent_ids:
        return "Even out the input's files or partitions"
    names = case.history.names
    is_join = {"sort-merge join", "hash join"} & set(names.stage(case.rdd).operators)
    if is_join or (not names.stages and len(case.stage.info.parent_ids) == 2):  # a scenario names no operators
        return "Have Spark split skewed joins (spark.sql.adaptive.skewJoin), broadcast the small side, or salt the key"
    return "Salt the hot key, filter it out, or partition by a finer one"


def too_few_tasks(case: StageCase) -> Iterator[Finding]:
    tasks, slots = _whole_count(case), case.slots
    waves = math.ceil(tasks / slots) if slots else 0
    if not waves or tasks > _FILLED * waves * slots:
        return
    longest = max((launch.took for launch in case.launches), default=0)
    time = total(case.steps)[Cause.TOO_FEW_TASKS]
    if time and longest >= SECOND:  # halving a shorter task gains less than launching another costs
        partitioner = case.history.names.partitioners.get(case.rdd)
        how, more, _ = _PARTITIONERS[partitioner]
        yield case.finding(
            FindingKind.TOO_FEW_TASKS,
            time,
            f"{how} {plural(tasks, 'task')}, for {plural(slots, 'slot')}",
            more,
            *("--partitions", f"{case.rdd}={waves * slots}"),
            tasks=tasks,
            slots=slots,
            partitioned_by=partitioner and partitioner.value,
        )


def tiny_tasks(case: StageCase) -> Iterator[Finding]:
    tasks, slots, history = _whole_count(case), case.slots, case.history
    if not slots or tasks < _TINY_WAVES * slots or (median := case.stage.median) is None or median >= _TINY:
        return
    rdds = (history.scenario.rdds.get(rdd.name) for rdd in case.stage.info.rdd.stage_rdds())
    if not (history.is_recorded or history.scenario.cluster.latency or any(rdd and rdd.overhead for rdd in rdds)):
        return  # in this scenario a task costs nothing but its work
    partitioner = history.names.partitioners.get(case.rdd)
    how, _, fewer = _PARTITIONERS[partitioner]
    # Whole waves of tasks that take about a second.
    waves = math.ceil(sum(launch.took for launch in case.launches) / slots / SECOND)
    yield case.finding(
        FindingKind.TINY_TASKS,
        case.time_in(lambda launch: launch.took < _TINY),
        f"{how} {plural(tasks, 'task')}, for {plural(slots, 'slot')}, and the median task takes only {span(median)}",
        fewer,
        *("--partitions", f"{case.rdd}={max(1, min(waves, tasks // slots // 2)) * slots}"),
        tasks=tasks,
        slots=slots,
        median_seconds=median / SECOND,
        partitioned_by=partitioner and partitioner.value,
    )


def _whole_count(case: StageCase) -> int:
    """Its tasks, or 0 if their number is not the user's to choose, as for `take` or a barrier stage."""
    if case.history.names.partitioners.get(case.rdd) is PartitionedBy.LISTING:
        return 0
    info = case.stage.attempts[0].info
    return info.tasks if info.tasks == info.rdd.partitions and not info.rdd.in_barrier_stage else 0
