"""What each key of `rdds` and `cluster` does to a run."""

import statistics

import pytest

from sparksim import messages as m
from tests.actors.whole import Run


def run_z(rdds, *settings, cluster="executors: 4", jobs="{rdd: z}", faults="", **sections):
    text = f"{{cluster: {{{cluster}}}, rdds: {{{rdds}}}, jobs: [{jobs}], faults: [{faults}]}}"
    return Run(text, *settings, **sections)


def times(run, **where):
    rows = sorted(run.column("stage", "partition", "launched", "finished", **where))
    return [round(finished - launched, 6) for _, _, launched, finished in rows]


@pytest.mark.parametrize(
    ("rdds", "wanted"),
    [
        ("a: {partitions: 2}, b: {narrow: a}, z: {shuffle: b, partitions: 1}", [1, 1, 1]),
        ("a: {partitions: 2, time: [1, 2]}, z: {narrow: a, time: 1us}", [1.000001, 2.000001]),
        ("a: {partitions: 1, time: 2}, b: {partitions: 2, time: [3, 4]}, z: {union: [a, b], time: 1}", [3, 4, 5]),
        ("a: {partitions: 1, time: 2}, b: {partitions: 1, time: 3}, z: {narrow: [a, b]}", [5]),
        ("a: {partitions: 1, time: 2}, b: {partitions: 1, time: 3}, z: {narrow: a, shuffle: b}", [3, 3]),
        ("a: {partitions: 0}, z: {shuffle: a, partitions: 2}", [1, 1]),
        ("a: {partitions: 3}, b: {shuffle: a, partitions: 1, checkpointed: true, time: 2}, z: {narrow: b}", [2]),
    ],
)
def test_a_task_takes_the_sum_of_what_it_computes(rdds, wanted):
    assert times(run_z(rdds)) == wanted


def test_slowdown_multiplies_and_latency_is_paid_both_ways():
    assert times(run_z("z: {partitions: 1, time: 2}", cluster="executors: [{slowdown: 2.5}], latency: 100ms")) == [5.2]


def test_a_cached_partition_costs_nothing_and_draws_its_task():
    rdds = "a: {partitions: 4, time: 5, cache: true}, z: {narrow: a, time: 1}"
    run = run_z(rdds, jobs="{rdd: z, repeat: 2}")
    first, second = (sorted(run.column("partition", "executor", stage=stage)) for stage in (0, 1))
    assert (times(run), second) == ([6] * 4 + [1] * 4, first)


@pytest.mark.parametrize("kind", ["narrow", "union"])
def test_a_child_pays_its_remote_read_away_from_its_parents_data(kind):
    rdds = f"a: {{partitions: 2, time: 10, locations: host-1}}, z: {{{kind}: a, remote_read: 5}}"
    assert times(run_z(rdds, cluster="executors: 2")) == [10, 15]


def test_a_cached_partition_read_from_another_host_costs_the_remote_read():
    rdds = "a: {partitions: 2, time: 5, cache: true, remote_read: 2}, z: {narrow: a, time: 10}"
    run = run_z(rdds, cluster="executors: [{}, {joins: 11s}]", jobs="{rdd: a}, {rdd: z, at: 20s}")
    assert run.column("locality", "launched", "finished", stage=1) == [("PROCESS_LOCAL", 20, 30), ("ANY", 26, 38)]


@pytest.mark.parametrize(
    ("cluster", "later"),
    [
        ("executors: 3", [("ANY", 3), ("ANY", 3)]),
        ("executors: 3, racks: {r1: [host-1, host-2]}", [("RACK_LOCAL", 3), ("ANY", 6)]),
        ("executors: [{count: 2, rack: r1}, {rack: r2}]", [("RACK_LOCAL", 3), ("ANY", 6)]),
        ("executors: 3, master: yarn", [("RACK_LOCAL", 3), ("RACK_LOCAL", 3)]),
    ],
)
def test_racks_add_a_level_of_locality(cluster, later):
    run = run_z("z: {partitions: 3, time: 60, locations: host-1}", cluster=cluster)
    assert run.column("locality", "launched") == [("NODE_LOCAL", 0), *later]


@pytest.mark.parametrize("location", ["executor_host-2_2", "hdfs_cache_host-2"])
def test_a_location_can_be_an_executor_or_a_hosts_memory(location):
    assert run_z(f"z: {{partitions: 1, locations: {location}}}").column("executor", "locality") == [
        ("2", "PROCESS_LOCAL")
    ]


@pytest.mark.parametrize(
    ("maps", "reader", "settings", "localities"),
    [
        ("output: 1MB", "", [], ["NODE_LOCAL"] * 2),
        ("", "", [], ["PROCESS_LOCAL"] * 2),
        ("output: 1MB", "skew: [1, 0]", [], ["NODE_LOCAL", "PROCESS_LOCAL"]),
        ("output: 1MB", "", ["shuffle.reduceLocality.enabled=false"], ["PROCESS_LOCAL"] * 2),
    ],
)
def test_reducers_prefer_hosts_only_if_there_are_bytes_to_read(maps, reader, settings, localities):
    run = run_z(f"a: {{partitions: 2, {maps}}}, z: {{shuffle: a, {reader}}}", *settings)
    assert [locality for _, locality in sorted(run.column("partition", "locality", stage=1))] == localities


@pytest.mark.parametrize(("reducers", "locality"), [(999, "NODE_LOCAL"), (1000, "PROCESS_LOCAL")])
def test_wide_shuffles_have_no_preferences(reducers, locality):
    run = run_z(
        f"a: {{partitions: 1, output: 1MB}}, z: {{shuffle: a, partitions: {reducers}}}",
        jobs="{rdd: z, partitions: [0]}",
    )
    assert run.column("locality", stage=1) == [locality]


@pytest.mark.parametrize(("shared", "stages"), [("false", "aabcz"), ("true", "abcz")])
def test_two_readers_shuffle_their_parent_twice_unless_its_output_is_shared(shared, stages):
    rdds = (
        f"a: {{partitions: 1, shared_output: {shared}}}, b: {{shuffle: a}}, c: {{shuffle: a}}, z: {{shuffle: [b, c]}}"
    )
    assert "".join(sorted(stage.rdd for stage in run_z(rdds).result.stages)) == stages


@pytest.mark.parametrize(("order", "wanted"), [("spark", "baz"), ("file", "abz")])
def test_sibling_stages_can_be_numbered_as_in_the_file(order, wanted):
    run = run_z("a: {partitions: 1}, b: {partitions: 1}, z: {shuffle: [b, a]}", stage_order=order)
    assert "".join(stage.rdd for stage in sorted(run.result.stages)) == wanted


def test_planning_holds_up_the_whole_event_loop():
    run = run_z("a: {partitions: 1}, z: {partitions: 1, planning: 2s}", jobs="{rdd: z}, {rdd: a, at: 1s}")
    assert run.column("launched") == [2, 2]


@pytest.mark.parametrize(
    ("middle", "version", "outcome"),
    [
        ("", "4.3", "succeeded"),
        ("indeterminate: true", "4.3", "failed"),
        ("order_sensitive: true", "4.3", "failed"),
        ("indeterminate: true, checkpointed: true", "4.3", "succeeded"),
        ("checksum: true", "4.3", "succeeded"),
        ("indeterminate: true, checksum: true", "4.3", "failed"),
        ("indeterminate: true, checksum: true", "3.5", "failed"),
    ],
)
def test_cc_23_a_rerun_that_may_differ_fails_a_job_that_has_results(middle, version, outcome):
    rdds = f"a: {{partitions: 2}}, b: {{shuffle: a, {middle}}}, z: {{shuffle: b}}"
    run = run_z(rdds, cluster="executors: 1", faults="{fail_fetch: z, partition: 1}", spark=version)
    assert run.statuses == [outcome]


@pytest.mark.parametrize(
    ("checksum", "version", "rerun"), [("false", "4.3", 4), ("true", "4.3", 1), ("true", "3.5", 4)]
)
def test_with_checksums_only_the_missing_output_reruns(checksum, version, rerun):
    """DET-6."""
    rdds = f"a: {{partitions: 4, indeterminate: true, checksum: {checksum}}}, z: {{shuffle: a, partitions: 1}}"
    run = run_z(rdds, faults="{fail_fetch: z}", spark=version)
    assert (run.attempts, run.statuses) == (f"0.0:4 1.0:1 0.1:{rerun} 1.1:1", ["succeeded"])


def test_a_barrier_stage_waits_for_all_its_slots_and_nothing_is_kept_for_it():
    rdds = "a: {partitions: 2, time: [1, 5]}, b: {partitions: 1, time: 9}, z: {partitions: 2, barrier: true}"
    run = run_z(rdds, cluster="executors: 2", jobs="{rdd: a}, {rdd: z}, {rdd: b}")
    assert run.column("stage", "launched")[2:] == [(2, 1), (1, 10), (1, 10)]


@pytest.mark.parametrize(("version", "ends"), [("4.3", ("cancelled", 20)), ("3.5", ("failed", 600))])
def test_a_barrier_job_that_waits_for_slots_can_be_cancelled_in_spark_4(version, ends):
    (job,) = run_z("z: {partitions: 5, barrier: true}", jobs="{rdd: z, cancel_after: 20s}", spark=version).jobs
    assert (job.status, job.finished) == ends


def test_a_waiting_barrier_job_can_be_cancelled_in_the_instant_of_its_next_check():
    (job,) = run_z("z: {partitions: 5, barrier: true}", jobs="{rdd: z, cancel_after: 15s}").jobs
    assert (job.status, job.finished) == ("cancelled", 15)


def test_it_starts_at_the_first_check_after_the_slots_come():
    run = run_z("z: {partitions: 2, barrier: true}", cluster="executors: [{}, {joins: 20s}]")
    assert run.column("launched") == [30, 30]


@pytest.mark.parametrize(
    ("rdds", "jobs", "settings", "error"),
    [
        ("z: {partitions: 2, barrier: true}", "{rdd: z}", ["dynamicAllocation.enabled=true"], "dynamic allocation"),
        ("z: {partitions: 2, barrier: true}", "{rdd: z, partitions: [0]}", [], "every partition"),
        (
            "a: {partitions: 1, barrier: true}, b: {partitions: 1}, z: {union: [a, b]}",
            "{rdd: z}",
            [],
            "every partition",
        ),
        ("a: {partitions: 1, barrier: true}, b: {narrow: a}, z: {narrow: [a, b]}", "{rdd: z}", [], "two barrier"),
        ("a: {partitions: 5, barrier: true}, z: {shuffle: a}", "{rdd: z, map_stage: true}", [], "needs 5 slots"),
    ],
)
def test_barrier_stages_that_are_refused_at_once(rdds, jobs, settings, error):
    run = run_z(rdds, *settings, jobs=jobs)
    assert (run.statuses, run.makespan, run.seen(m.SparkListenerJobStart)) == (["failed"], 0, [])
    assert error in run.jobs[0].error


@pytest.mark.parametrize(
    ("distribution", "median"),
    [
        ("uniform: {min: 1, max: 3}", 2),
        ("normal: {mean: 5, stddev: 1}", 5),
        ("lognormal: {median: 3, sigma: 0.5}", 3),
        ("exponential: {mean: 10}", 6.93),
        ("pareto: {min: 2, alpha: 1}", 4),
    ],
)
def test_a_distribution_has_the_median_of_its_formula(distribution, median):
    rdds = f"z: {{partitions: 20000, time: {{{distribution}}}}}"
    ((_, stage),) = run_z(rdds, jobs="{rdd: z, partitions: [0]}").seen(m.SparkListenerStageSubmitted, "stage")
    assert statistics.median(stage.rdd.time) / m.SECOND == pytest.approx(median, rel=0.04)


def test_a_tasks_drawn_time_depends_on_the_seed_and_on_nothing_else_in_the_scenario():
    drawn = "z: {partitions: 20, time: {exponential: {mean: 1}}}"
    alone = times(run_z(drawn))
    assert times(run_z(f"{drawn.replace('z', 'a')}, {drawn}", cluster="executors: 1, cores: 3")) == alone
    assert times(run_z(drawn, seed=1)) != alone


def test_the_seed_shuffles_the_offers():
    assert {run_z("z: {partitions: 1}", seed=seed).tasks[0].executor for seed in range(20)} == set("1234")


@pytest.mark.parametrize(("cpus", "at_once"), [("1", 5), ("2", 2), ("0.5", 10), ("0.1", 50), ("1.5", 3)])
def test_five_cores_hold_so_many_tasks(cpus, at_once):
    run = run_z("z: {partitions: 120}", f"task.cpus={cpus}", cluster="executors: 1, cores: 5")
    assert [len(run.column("id", launched=time)) for time in (0, 1)] == [at_once] * 2


@pytest.mark.parametrize(("master", "launches"), [("local[2]", 1), ("local[2,3]", 3), ("standalone", 2)])
def test_local_mode_takes_its_attempts_from_the_master_and_not_the_settings(master, launches):
    run = run_z(
        "z: {partitions: 1}", "task.maxFailures=2", cluster=f"master: '{master}'", faults="{fail_task: z, runs: all}"
    )
    assert len(run.tasks) == launches


def test_local_mode_is_one_executor_that_never_speculates():
    run = run_z("z: {partitions: 4, time: [1, 1, 1, 60]}", "speculation=true", cluster="master: 'local[3]'")
    assert [(e.id, e.host, e.cores) for e in run.result.executors] == [("driver", "localhost", 3)]
    assert (run.makespan, run.seen(m.SparkListenerSpeculativeTaskSubmitted)) == (61, [])


@pytest.mark.parametrize(("version", "marked"), [("4.3", []), ("3.5", [15.1, 15.1])])
def test_spark_3_5_speculates_sooner(version, marked):
    rdds = "z: {partitions: 8, time: [10, 10, 10, 10, 10, 10, 60, 60]}"
    run = run_z(rdds, "speculation=true", cluster="executors: 8", spark=version)
    assert run.seen(m.SparkListenerSpeculativeTaskSubmitted) == marked


@pytest.mark.parametrize(
    ("master", "settings", "marked"), [("yarn", [], 2), ("standalone", [], 0), ("standalone", ["executor.cores=2"], 2)]
)
def test_standalone_counts_one_slot_for_the_duration_threshold_unless_told(master, settings, marked):
    """SPEC-3."""
    settings = "speculation=true", "speculation.task.duration.threshold=1s", *settings
    run = run_z("z: {partitions: 2, time: 9}", *settings, cluster=f"executors: 2, cores: 2, master: {master}")
    assert len(run.seen(m.SparkListenerSpeculativeTaskSubmitted)) == marked


@pytest.mark.parametrize(
    ("cluster", "settings", "launched"),
    [("", [], 3), ("revive_phase: 400ms", [], 3.4), ("", ["scheduler.revive.interval=2s"], 4)],
)
def test_a_locality_wait_ends_at_the_next_periodic_offer(cluster, settings, launched):
    """BE-3."""
    run = run_z("z: {partitions: 2, time: 60, locations: host-1}", *settings, cluster=f"executors: 2, {cluster}")
    assert run.column("launched") == [0, launched]


def test_set_up_is_paid_by_the_first_wave_on_each_executor():
    run = run_z("z: {partitions: 8, setup: 2s}", cluster="executors: 2, cores: 2")
    assert times(run) == [3] * 4 + [1] * 4
