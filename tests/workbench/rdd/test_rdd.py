import asyncio
import os
import subprocess
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from operator import add
from pathlib import Path

import pytest

import sparksim
from sparksim import InputError, JobError, SimulationError, run_driver
from sparksim.eventlog.reader import read_log

PAIRS = [("a", 1), ("b", 2), ("a", 3), ("c", 4), ("b", 5), ("a", 6)]


def value_of(main, *scenario, **options):
    return run_driver(main, *scenario, **options).value


def stage_sizes(result):
    return [stage.tasks for stage in result.stages]


def test_nothing_runs_until_an_action_is_awaited():
    calls = []

    async def main(sc):
        sc.parallelize([1, 2]).map(calls.append).repartition(3).cache()

    assert run_driver(main).result.jobs == calls == []


def test_parallelize_slices_as_spark_does():
    # Slice i is [i * n / slices, (i + 1) * n / slices).
    for rows in (range(5), iter(range(5))):
        assert value_of(lambda sc, rows=rows: sc.parallelize(rows, 3).glom().collect()) == [[0], [1, 2], [3, 4]]
    assert value_of(lambda sc: sc.parallelize([], 2).glom().collect()) == [[], []]


@pytest.mark.parametrize(
    ("cluster", "conf", "expected"),
    [
        ({"executors": 3, "cores": 2}, {}, 6),
        ({"executors": 1, "cores": 1}, {}, 2),
        ({"master": "local[1]"}, {}, 1),
        ({"executors": 3}, {"spark.default.parallelism": 7}, 7),
    ],
)
def test_default_parallelism(cluster, conf, expected):
    assert value_of(lambda sc: sc.parallelize("abc").glom().count(), {"cluster": cluster, "conf": conf}) == expected


def test_parallelize_deals_a_list_out_in_batches_as_pyspark_does():
    assert value_of(lambda sc: sc.parallelize(list(range(10)), 4).glom().map(len).collect()) == [2, 2, 2, 4]
    assert value_of(lambda sc: sc.parallelize(range(10), 4).glom().map(len).collect()) == [2, 3, 2, 3]


def test_a_partition_function_places_keys_and_is_not_mistaken_for_another():
    def halves(key):
        return key // 2

    async def main(sc):
        pairs = sc.parallelize([(i, i) for i in range(6)], 2)
        placed, hashed = pairs.reduceByKey(add, 3, partitionFunc=halves), pairs.reduceByKey(add, 3)
        assert await placed.map(lambda pair: pair[0]).glom().collect() == [[0, 1], [2, 3], [4, 5]]
        assert sorted(await placed.join(hashed).collect()) == [(i, (i, i)) for i in range(6)]
        assert sorted(await placed.union(hashed).reduceByKey(add, 3).collect()) == [(i, 2 * i) for i in range(6)]
        await placed.groupByKey(partitionFunc=halves).count()

    assert len(run_driver(main).result.jobs[-1].stages) == 2


@pytest.mark.parametrize(("step", "f"), [("map", lambda row: row), ("flatMap", lambda row: [row])])
@pytest.mark.parametrize(("preserves", "stages"), [(True, 2), (False, 3)])
def test_a_map_can_promise_to_preserve_partitioning(step, f, preserves, stages):
    async def main(sc):
        mapped = getattr(sc.parallelize(PAIRS).reduceByKey(add), step)(f=f, preservesPartitioning=preserves)
        await mapped.groupByKey().count()

    assert len(run_driver(main).result.stages) == stages


def test_take_runs_the_jobs_that_spark_ran():
    log = read_log(Path(__file__).parents[2] / "logs/recorded/wordcount-take.zstd")
    recorded = [
        log.stages[job.stages[-1]].attempts[0].tasks for job in list(log.jobs.values())[1:]
    ]  # after the warm-up

    # As there: 16 keys, two in each of 8 partitions.
    value, result = run_driver(lambda sc: sc.parallelize([(k, 1) for k in range(16)], 4).reduceByKey(add, 8).take(12))
    ours = [[task.partition for task in result.tasks if task.stage == job.stages[-1]] for job in result.jobs]
    assert [sorted(partitions) for partitions in ours] == [sorted(t.partition for t in tasks) for tasks in recorded]
    assert [len(job.skipped_stages) for job in result.jobs] == [0, 1, 1]
    assert len(set(value)) == 12


def test_take_grows_fourfold_while_it_finds_nothing():
    value, result = run_driver(lambda sc: sc.parallelize(range(40), 40).filter(lambda n: n > 38).take(3))
    assert (value, stage_sizes(result)) == ([39], [1, 4, 20, 15])
    value, result = run_driver(lambda sc: sc.parallelize(range(4)).take(0))
    assert (value, result.jobs) == ([], [])


def test_take_computes_no_more_rows_than_it_needs():
    assert value_of(lambda sc: sc.parallelize(range(10**15), 1).map(lambda n: 6 // (2 - n)).take(2)) == [3, 6]


def test_reduce_skips_empty_partitions_and_refuses_no_rows():
    assert value_of(lambda sc: sc.parallelize(["a", "b"], 5).reduce(add)) == "ab"
    assert value_of(lambda sc: sc.parallelize([None], 2).reduce(add)) is None
    with pytest.raises(ValueError, match="empty"):
        run_driver(lambda sc: sc.parallelize([], 2).reduce(add))


def test_join_gives_every_match_and_shuffles_each_side():
    value, result = run_driver(
        lambda sc: sc.parallelize(PAIRS, 3).join(sc.parallelize([("b", "x"), ("b", "y"), ("z", "?")], 2)).collect()
    )
    assert sorted(value) == [("b", (2, "x")), ("b", (2, "y")), ("b", (5, "x")), ("b", (5, "y"))]
    assert stage_sizes(result) == [3, 2, 3]


@pytest.mark.parametrize(
    ("step", "stages"),
    [
        (lambda totals: totals.mapValues(abs).filter(bool).groupByKey(), [3, 2]),
        (lambda totals: totals.join(totals), [3, 2]),
        (lambda totals: totals.union(totals).reduceByKey(add), [3, 2]),
        (lambda totals: totals.map(tuple).groupByKey(), [3, 2, 2]),
        (lambda totals: totals.groupByKey(5), [3, 2, 5]),
    ],
)
def test_rows_that_are_partitioned_by_key_are_not_shuffled_again(step, stages):
    value, result = run_driver(lambda sc: step(sc.parallelize(PAIRS, 3).reduceByKey(add, 2)).count())
    assert (value, stage_sizes(result)) == (3, stages)


def test_repartition_evens_rows_out():
    parts = value_of(lambda sc: sc.parallelize(range(12), 1).repartition(4).glom().collect())
    assert [len(part) for part in parts] == [3] * 4


def test_costs_add_up_within_a_stage():
    def main(sc):
        return sc.parallelize(range(4), 2).cost("500ms").map(str).cost([1, "1min"]).count()

    assert [task.finished for task in run_driver(main).result.tasks] == [1.5, 60.5]


def test_tasks_go_to_where_an_rdd_is_located():
    result = run_driver(lambda sc: sc.parallelize(range(2), 2).locatedAt("host-2").count()).result
    assert [(task.host, task.locality) for task in result.tasks] == [("host-2", "NODE_LOCAL")] * 2


def test_a_cached_partition_is_computed_again_only_once_its_executor_is_lost():
    computed = []

    async def main(sc):
        rdd = sc.parallelize(range(2), 2).map(lambda n: computed.append(n) or n).cache()
        answers = [await rdd.collect(), await rdd.collect()]
        assert sorted(computed) == [0, 1]
        sc.simulation.remove_executor(sc.simulation.result().tasks[0].executor)
        return [*answers, await rdd.collect()]

    assert value_of(main, cores=1) == [[0, 1]] * 3
    assert sorted(computed) == [0, 0, 1]


@pytest.mark.parametrize(("service", "recomputed"), [(False, [0]), (True, [])])
def test_rows_are_lost_with_the_executor_that_wrote_them(service, recomputed):
    computed = []

    async def main(sc):
        totals = sc.parallelize(range(2), 2).map(lambda n: computed.append(n) or ("n", n + 1)).reduceByKey(add)
        await totals.count()
        computed.clear()
        sc.simulation.remove_executor(sc.simulation.result().tasks[0].executor, "kill")
        return await totals.collect()

    assert value_of(main, cores=1, conf={"spark.shuffle.service.enabled": service}) == [("n", 3)]
    assert computed == recomputed


def test_a_function_that_throws_is_retried():
    tries = Counter()

    def flaky(n):
        tries[n] += 1
        if tries[n] < 3 and n == 1:
            raise OSError("not yet")
        return n

    value, result = run_driver(lambda sc: sc.parallelize(range(2), 2).map(flaky).collect())
    assert value == [0, 1]
    assert result.outcomes() == {"Success": 2, "ExceptionFailure": 2}


@pytest.mark.parametrize(
    "action",
    [
        lambda rdd: rdd.map(lambda row: 1 / 0).count(),
        lambda rdd: rdd.reduceByKey(lambda a, b: 1 / 0).count(),
        lambda rdd: rdd.reduce(lambda a, b: 1 / 0),
    ],
)
def test_a_function_that_always_throws_fails_the_job_and_is_its_cause(action):
    with pytest.raises(JobError, match=r"job 0 failed.*4 times.*ZeroDivisionError") as raised:
        run_driver(lambda sc: action(sc.parallelize(PAIRS, 1)))
    assert raised.value.status == "failed"
    assert isinstance(raised.value.__cause__, ZeroDivisionError)


@pytest.mark.parametrize("step", ["map", "filter", "flatMap", "mapPartitions"])
def test_a_stray_stop_iteration_does_not_drop_rows(step):
    with pytest.raises(JobError, match="StopIteration"):
        run_driver(lambda sc: getattr(sc.parallelize([1], 1), step)(lambda _: next(iter(()))).collect())


@pytest.mark.parametrize("row", [1, "ab", (1, 2, 3)])
def test_a_keyed_step_says_when_rows_are_not_pairs(row):
    with pytest.raises(JobError, match=r"needs \(key, value\) rows"):
        run_driver(lambda sc: sc.parallelize([row], 1).groupByKey().collect())


def grow(row):
    row.append("more")
    return row


@pytest.mark.parametrize("prepare", [lambda r: r, lambda r: r.map(list).cache(), lambda r: r.repartition(1)])
def test_a_function_that_changes_its_rows_changes_nobody_elses(prepare):
    rows = [[1], [2]]

    async def main(sc):
        rdd = prepare(sc.parallelize(rows, 1))
        rows[0].append("late")
        (await rdd.collect())[0].append("collected")
        return [await rdd.map(grow).collect() for _ in range(2)]

    scenario = {"cluster": {}, "faults": [{"fail_task": "all"}]}
    assert value_of(main, scenario) == [[[1, "more"], [2, "more"]]] * 2
    assert rows == [[1, "late"], [2]]


def test_two_readers_in_one_task_get_rows_of_their_own():
    async def main(sc):
        groups = sc.parallelize([("k", 1)], 1).groupByKey()
        return await groups.mapValues(grow).join(groups).collect()

    assert value_of(main) == [("k", ([1, "more"], [1]))]


def test_rows_may_hold_local_classes_and_lambdas():
    @dataclass(frozen=True)
    class City:
        name: str

    rows = [(City("Oslo"), defaultdict(lambda: 7)), (City("Oslo"), defaultdict(lambda: 8))]
    ((key, values),) = value_of(lambda sc: sc.parallelize(rows, 2).groupByKey(5).collect())
    assert (key, [value["new"] for value in values]) == (City("Oslo"), [7, 8])


class Caseless(str):
    def __eq__(self, other):
        return self.lower() == other.lower()

    def __hash__(self):
        return hash(self.lower())


NOON = datetime(2024, 1, 1, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    "equal",
    [
        [1, 1.0, True, Decimal(1), Fraction(1), 1 + 0j],
        [0.0, -0.0, False],
        [None, None],
        [(1, None, "a"), (1.0, None, "a")],
        [frozenset("abc"), frozenset("cba")],
        [NOON, NOON.astimezone(timezone(timedelta(hours=5)))],
        [Caseless("Oslo"), Caseless("OSLO"), "oslo"],
        ["\ud800", "\ud800"],
    ],
    ids=lambda keys: type(keys[0]).__name__,
)
def test_keys_that_are_equal_meet(equal):
    pairs = [(key, 1) for key in equal]
    assert value_of(lambda sc: sc.parallelize(pairs, len(pairs)).reduceByKey(add, 11).collect()) == [
        (equal[0], len(equal))
    ]


@dataclass(frozen=True)
class Reading:
    value: float


@pytest.mark.parametrize("key", [float("nan"), Reading(float("nan")), (1, object())], ids=["nan", "holder", "object"])
def test_a_key_that_equals_nothing_goes_the_same_way_when_it_is_recomputed(key):
    async def main(sc):
        source = sc.parallelize([(key, 1)], 1)
        return [[len(part) for part in await source.groupByKey(5).glom().collect()] for _ in range(2)]

    first, second = value_of(main)
    assert first == second


def test_partitioning_does_not_depend_on_the_hash_seed():
    program = """
import datetime, enum, sparksim
Colour = enum.Enum("Colour", "red green blue")
keys = [*"abcdef", b"x", None, ("a", None), frozenset("ab"), float("nan"), datetime.date(2024, 1, 1), *Colour]
parts, result = sparksim.run_driver(
    lambda sc: sc.parallelize([(key, i) for i, key in enumerate(keys)], 3).groupByKey(7).glom().collect()
)
print([[values for _, values in part] for part in parts], result.tasks)
assert sum(map(bool, parts)) > 3
"""
    outputs = {
        subprocess.check_output([sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in ("1", "2")
    }
    assert len(outputs) == 1


def test_a_lineage_can_be_thousands_deep():
    async def main(sc):
        rdd = sc.parallelize([0], 1)
        for _ in range(3000):
            rdd = rdd.map(lambda n: n + 1)
        return await rdd.collect()

    assert value_of(main) == [3000]


def test_a_fault_can_aim_at_a_named_rdd():
    async def main(sc):
        rdd = sc.parallelize(range(2), 2).setName("numbers")
        sc.simulation.inject({"fail_task": "numbers", "partition": 1})
        return await rdd.count()

    result = run_driver(main).result
    assert [(task.partition, task.outcome) for task in result.tasks if task.attempt == 0] == [
        (0, "Success"),
        (1, "ExceptionFailure"),
    ]
    assert result.stages[0].rdd == "numbers"


@pytest.mark.parametrize(
    ("misuse", "error", "message"),
    [
        (lambda sc: sc.parallelize([1], 0), ValueError, "from 1 to"),
        (lambda sc: sc.parallelize([1], 2.5), TypeError, "integer"),
        (lambda sc: sc.parallelize([1]).repartition(-1), ValueError, "from 1 to"),
        (lambda sc: sc.parallelize([1]).map(3), TypeError, "plain function"),
        (lambda sc: sc.parallelize([1]).map(asyncio.sleep), TypeError, "plain function"),
        (lambda sc: sc.parallelize([1]).union([2]), TypeError, "another RDD"),
        (lambda sc: sc.parallelize([1], 2).cost([1, 2, 3]), InputError, "3 entries for 2 partitions"),
        (lambda sc: sc.parallelize([1]).cost(-1), InputError, "negative"),
        (lambda sc: sc.setLocalProperty("spark.scheduler.pol", "x"), InputError, "spark.scheduler.pool"),
        (lambda sc: sc.parallelize([1]).join(sparksim.Simulation().sc.parallelize([1])), SimulationError, "different"),
    ],
)
def test_misuse_is_refused_at_the_call(misuse, error, message):
    with sparksim.Simulation() as simulation, pytest.raises(error, match=message):
        misuse(simulation.sc)


def test_an_action_is_refused_outside_its_own_simulation():
    with sparksim.Simulation() as simulation:
        rdd = simulation.sc.parallelize([1])
        with pytest.raises(SimulationError, match="inside a driver program"):
            asyncio.run(rdd.count())
    with pytest.raises(SimulationError, match="has finished"):
        run_driver(lambda _: rdd.count())
