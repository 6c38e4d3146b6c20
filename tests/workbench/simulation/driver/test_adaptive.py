"""Adaptive execution as the scheduler sees it (DAG-22 to DAG-24)."""

import pytest

from tests.actors.whole import Run


def adaptive(rdds, *settings, jobs="{rdd: z}", faults="", cores=4):
    text = f"{{cluster: {{executors: 1, cores: {cores}}}, rdds: {{{rdds}}}, jobs: [{jobs}], faults: [{faults}]}}"
    return Run(text, "sql.adaptive.enabled=true", *(f"sql.adaptive.{setting}" for setting in settings))


def test_each_shuffle_is_a_job_that_lists_the_earlier_ones_as_skipped():
    run = adaptive("a: {partitions: 2}, b: {shuffle: a}, z: {shuffle: b}")
    assert [(job.stages, job.skipped_stages) for job in run.jobs] == [([0], []), ([1, 2], [1]), ([3, 4, 5], [3, 4])]


def test_the_sides_of_a_join_run_at_once_and_the_join_after_both():
    run = adaptive("a: {partitions: 1, time: 2}, b: {partitions: 1, time: 5}, z: {shuffle: [a, b]}")
    assert [(job.submitted, job.finished) for job in run.jobs] == [(0, 2), (0, 5), (5, 6)]


@pytest.mark.parametrize(
    ("total", "settings", "reducers"),
    [
        ("16KB", [], 1),
        ("2MB", [], 2),
        ("16MB", [], 4),
        ("448MB", [], 8),
        ("512MB", [], 16),  # 32MB is reported as a little more, so two no longer fit in 64MB
        ("16GB", [], 16),
        ("16MB", ["coalescePartitions.parallelismFirst=false"], 1),
        ("16MB", ["advisoryPartitionSizeInBytes=2300k"], 8),
        ("16KB", ["coalescePartitions.minPartitionSize=8k"], 2),
        ("16KB", ["coalescePartitions.enabled=false"], 16),
    ],
)
def test_sixteen_reducers_are_merged_by_size_and_their_work_is_kept(total, settings, reducers):
    run = adaptive(f"a: {{partitions: 1, output: {total}}}, z: {{shuffle: a, partitions: 16}}", *settings)
    assert [end - start for start, end in run.column("launched", "finished", stage=2)] == [16 / reducers] * reducers


def test_a_skewed_partition_stands_alone():
    reader = "shuffle: a, partitions: 5, skew: [2, 2, 32, 2, 2], time: [1, 1, 9, 1, 1]"
    rdds = f"a: {{partitions: 1, output: 40MB}}, z: {{{reader}}}"
    assert [end - start for start, end in adaptive(rdds).column("launched", "finished", stage=2)] == [2, 9, 2]


def test_merged_partitions_write_the_sum_of_their_output():
    rdds = "a: {partitions: 1}, b: {shuffle: a, partitions: 4, output: 1MB}, z: {shuffle: b, partitions: 8}"
    assert adaptive(rdds).attempts == "0.0:1 2.0:1 5.0:4"


@pytest.mark.parametrize(
    ("reader", "jobs"),
    [
        ("narrow: b, shuffle: a", "{rdd: z}"),
        ("shuffle: a, partitions: 3, cache: true", "{rdd: z}"),
        ("shuffle: a, partitions: 3", "{rdd: z, partitions: [0, 1, 2]}"),
    ],
)
def test_partitions_that_something_else_relies_on_are_not_merged(reader, jobs):
    assert adaptive(f"a: {{partitions: 1}}, b: {{partitions: 3}}, z: {{{reader}}}", jobs=jobs).attempts == "0.0:1 2.0:3"


def test_an_empty_input_gets_no_job():
    assert len(adaptive("a: {partitions: 0}, z: {shuffle: a, partitions: 2}").jobs) == 1


def test_a_second_run_reuses_the_shuffle():
    assert adaptive("a: {partitions: 2}, z: {shuffle: a}", jobs="{rdd: z, repeat: 2}").attempts == "0.0:2 2.0:1 4.0:1"


def test_two_queries_at_once_share_the_map_stage():
    run = adaptive("a: {partitions: 2}, z: {shuffle: a}", jobs="{rdd: z}, {rdd: z}")
    assert (run.statuses, len(run.tasks)) == (["succeeded"] * 4, 4)


def test_a_failed_side_cancels_the_other_and_the_join_is_never_submitted():
    rdds = "a: {partitions: 1}, b: {partitions: 1, time: 60}, z: {shuffle: [a, b]}"
    run = adaptive(rdds, faults="{fail_task: a, runs: all}")
    assert (run.statuses, run.makespan) == (["failed", "cancelled"], 4)


def test_output_lost_between_the_jobs_is_computed_again():
    run = adaptive("a: {partitions: 2}, z: {shuffle: a}", faults="{fail_fetch: z}")
    assert (run.attempts, run.statuses) == ("0.0:2 2.0:1 1.1:2 2.1:1", ["succeeded"] * 2)


def test_a_query_cancelled_just_as_one_of_its_jobs_ends_goes_no_further():
    run = adaptive("a: {partitions: 1}, z: {shuffle: a}", jobs="{rdd: z, cancel_after: 1s}")
    assert run.result.job_statuses() == {"z": "cancelled"}


SKEWED = "partitions: 4, skew: [13, 1, 1, 1], time: [40, 1, 1, 1]"


@pytest.mark.parametrize(
    ("parents", "settings", "longest"),
    [
        ("[a, b]", (), 10),  # a piece for each of the four map tasks
        ("[a, b]", ("coalescePartitions.enabled=false",), 10),
        ("[a, a]", (), 2.5),  # and for each pair of them
        ("[a, b]", ("skewJoin.enabled=false",), 40),
        ("[a, b]", ("skewJoin.skewedPartitionFactor=14",), 40),
        ("a", (), 40),  # no join
    ],
)
def test_a_skewed_join_is_split_by_map_task(parents, settings, longest):
    run = adaptive(
        f"a: {{partitions: 4, output: 1GB}}, b: {{partitions: 1}}, z: {{shuffle: {parents}, {SKEWED}}}", *settings
    )
    assert max(end - start for start, end in run.column("launched", "finished")) == longest
