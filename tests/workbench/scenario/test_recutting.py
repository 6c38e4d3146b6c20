"""Partitions that are decided again, and work that is spread again. Expected values are worked out by hand."""

import json

import pytest

import sparksim
from sparksim.scenario import override, parse_scenario
from sparksim.support.errors import InputError
from sparksim.sweep.grid import parse_vary, sweep
from tests.workbench.cli.process import sparksim as command_line

SCAN = "{partitions: 4, time: 11s, overhead: 1s, output: 8MB, cut: {by: files, files: 1, size: 396MB}}"


def scenario(rdds, jobs="{rdd: z}", more=""):
    text = f"{{cluster: {{executors: 1, cores: 4}}, rdds: {{{rdds}}}, jobs: [{jobs}], {more}}}"
    return parse_scenario(text.encode(), "test")


def times(changed, name="z"):
    node = sparksim.Simulation(changed).rdds[name]
    return [round((node.time if isinstance(node.time, int) else node.time[i]) / 1e6, 2) for i in range(node.partitions)]


def test_each_task_pays_the_overhead_and_shares_the_rest():
    source = scenario("z: {partitions: 4, time: [3, 3, 5, 9], overhead: 1s}")
    assert times(override(source, partitions={"z": 2})) == [5, 13]
    assert times(override(source, partitions={"z": 8})) == [2, 2, 2, 2, 3, 3, 5, 5]
    assert times(override(source, even="z")) == [5, 5, 5, 5]
    assert times(override(source, data=2)) == [5, 5, 9, 17]


def test_a_hot_key_is_never_cut_unless_rows_are_evened():
    source = scenario("a: {partitions: 1}, z: {shuffle: a, partitions: 4, skew: [2, 18, 2, 2], time: [2, 18, 2, 2]}")
    assert sorted(times(override(source, partitions={"z": 8}))) == [1] * 7 + [17]
    assert times(override(source, partitions={"z": 8}, even="z")) == [3] * 8


def test_files_are_split_for_the_cores_and_no_larger_than_the_limit():
    source = scenario(f"z: {SCAN}")
    assert len(times(override(source, executors=2))) == 8
    assert len(times(override(source, cores=1))) == 4  # 128 MB each, at most
    assert len(times(override(source, conf={"spark.sql.files.maxPartitionBytes": "10m"}))) == 40
    assert sum(times(override(source, executors=2))) == pytest.approx(40 + 8, abs=0.05)


def test_each_scan_of_a_union_is_split_for_the_cores():
    source = scenario("z: {partitions: 8, cut: {by: files, files: [1, 1], size: [396MB, 196MB]}}")
    assert len(times(override(source, executors=2))) == 16


@pytest.mark.parametrize(
    ("rule", "options", "count"),
    [
        ("parents", {"executors": 2}, 8),
        ("parents", {"conf": {"spark.default.parallelism": 6}}, 6),
        ("parallelism", {"cores": 3}, 3),
        ("shuffle", {"executors": 2}, 4),
        ("shuffle", {"conf": {"spark.sql.shuffle.partitions": 7}}, 7),
        ("shuffle", {"conf": {"spark.sql.shuffle.partitions": 200}}, 200),
    ],
)
def test_a_reader_follows_its_rule_and_takes_its_stage_with_it(rule, options, count):
    source = scenario(f"a: {SCAN}, b: {{shuffle: a, partitions: 4, cut: {{by: {rule}}}}}, z: {{narrow: b, time: 2s}}")
    assert times(override(source, **options)) == [round(8 / count, 2)] * count


def test_a_reader_with_no_partitions_of_its_own_keeps_its_number_when_its_parent_is_cut():
    source = scenario("a: {partitions: 4}, z: {shuffle: a, time: [1, 2, 3, 4]}")
    assert times(override(source, partitions={"a": 2})) == [1, 2, 3, 4]


def test_more_blocks_come_with_more_data():
    assert times(override(scenario("z: {partitions: 2, time: 3s, cut: {by: blocks}}"), data=3)) == [3] * 6


def test_totals_by_a_few_keys_grow_with_the_tasks_and_not_with_the_data():
    source = scenario("a: {partitions: 2, records: 10000, keys: 10, output: 100}, z: {shuffle: a, partitions: 1}")
    assert times(override(source, data=5)) == [1]
    assert times(override(source, partitions={"a": 6})) == [3]


def test_a_union_follows_its_parents():
    source = scenario("a: {partitions: 2}, b: {partitions: 1}, z: {union: [a, b], time: [2, 4, 9]}")
    assert times(override(source, partitions={"a": 4})) == [1, 1, 2, 2, 9]


def test_drawn_times_are_scaled():
    source = scenario("z: {partitions: 4, time: {uniform: {min: 2s, max: 4s}}}")
    uniform = override(source, partitions={"z": 8}).rdds["z"].time.uniform
    assert (uniform.min, uniform.max) == (1, 2)


def test_a_fault_moves_with_its_partition():
    source = scenario("z: {partitions: 8}", more="faults: [{fail_task: z, partition: 7}]")
    result = sparksim.run(source, partitions={"z": 2})
    assert [task.partition for task in result.tasks] == [0, 1, 1]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"partitions": {"zz": 2}}, "no stage or RDD 'zz'"),
        ({"even": "zz"}, "no stage or RDD 'zz'"),
        ({"partitions": {"a": 0}}, "whole number from 1"),
        ({"partitions": {"z": 2}}, "a job computes only some"),
        ({"data": 0}, "above 0"),
        ({"data": float("nan")}, "above 0"),
        ({"conf": {"spark.sql.shuffle.partitions": 3}}, "no RDD has a `cut`"),
        ({"conf": {"spark.sql.files.maxPartitionBytes": 1}}, "past the limit"),
    ],
)
def test_what_cannot_be_done_is_refused(options, words):
    with pytest.raises(InputError, match=words):
        override(scenario(f"a: {SCAN}, z: {{shuffle: a}}", jobs="{rdd: z, partitions: [0]}"), **options)


@pytest.mark.parametrize(
    ("cut", "words"),
    [
        ("{by: files}", "size"),
        ("{by: shuffle}", "only a shuffle reader"),
        ("{by: blocks, adapted: true}", "only for `by: shuffle`"),
        ("{by: parallelism, conf: {spark.task.cpus: 2}}", "reads only"),
        ("{by: parallelism, conf: {spark.default.parallelism: many}}", "not valid"),
    ],
)
def test_a_cut_that_makes_no_sense_is_refused(cut, words):
    with pytest.raises(InputError, match=words):
        scenario(f"z: {{partitions: 2, cut: {cut}}}")


@pytest.mark.parametrize(
    ("vary", "makespans"),
    [
        ("partitions.z=1,4", [12, 3]),
        ("partitions=z=1,4", [12, 3]),
        ("data=0.5,2", [5, 20]),
        ("even=none,z", [10, 6]),
    ],
)
def test_a_sweep_varies_them(vary, makespans):
    source = scenario("z: {partitions: 2, time: [2, 10]}" if "part" not in vary else "z: {partitions: 2, time: 6s}")
    assert [run.makespan for run in sweep(source, parse_vary([vary]), workers=1).runs] == makespans


def test_the_command_line_takes_them(tmp_path):
    path = tmp_path / "s.yaml"
    path.write_text("{cluster: {cores: 4}, rdds: {z: {partitions: 2, time: [2, 10]}}, jobs: [{rdd: z}]}")
    done = command_line("run", path, "--partitions", "z=4", "--even", "z", "--data", "2", "--json")
    assert json.loads(done.stdout)["makespan"] == 6


def test_an_overhead_above_the_tasks_own_time_takes_none_of_it_away():
    source = scenario("z: {partitions: 4, time: 1s, overhead: 5s}")
    assert times(override(source, partitions={"z": 1})) == [1]
    assert times(override(source, partitions={"z": 8})) == [1] * 8
    mixed = scenario("z: {partitions: 4, time: [1, 1, 9, 9], overhead: 3s}")
    assert times(override(mixed, partitions={"z": 2})) == [1, 15]


@pytest.mark.parametrize(
    ("change", "makespan"),
    [
        ({"data": 10}, 300),
        ({"data": 0.1}, 3),
        ({"partitions": {"z": 8}}, 15),  # half of its rows, as slowly
        ({"partitions": {"z": 1}}, 60),  # and three other tasks' rows, at their usual speed
    ],
)
def test_a_slow_task_follows_its_rows(change, makespan):
    source = scenario("z: {partitions: 4, time: 10s}", more="faults: [{slow_task: z, partition: 0, time: 30s}]")
    assert sparksim.Simulation(override(source, **change)).run().makespan == makespan
