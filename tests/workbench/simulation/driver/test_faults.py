"""Faults on tasks, and stalled queues."""

import pytest

from sparksim import messages as m
from tests.actors.whole import Run


def suffering(faults, *settings, jobs="{rdd: counts}"):
    text = f"""
        cluster: {{executors: 2}}
        rdds:
          lines: {{partitions: 2, time: 2s, locations: [host-1, host-2]}}
          words: {{narrow: lines, time: 1s}}
          counts: {{shuffle: words, time: 1s, locations: [host-1, host-2]}}
        jobs: [{jobs}]
        faults: [{faults}]
    """
    return Run(text, *settings)


@pytest.mark.parametrize(
    ("fault", "failures"),
    [
        ("fail_task: lines", [(0, 0, 3), (0, 1, 3)]),
        ("fail_task: words, partition: 1, after: 0.5s", [(0, 1, 0.5)]),
        ("fail_task: lines, partition: 1, runs: [1, 2]", [(0, 1, 3), (0, 1, 6)]),
        ("fail_task: lines, partition: 1, runs: 2", []),
        ("fail_task: counts, host: host-1", [(1, 0, 4)]),
        ("fail_task: all, executor: 2", [(0, 1, 3), (1, 1, 7)]),
        ("fail_task: counts, partition: 0, runs: all", [(1, 0, 4), (1, 0, 5), (1, 0, 6), (1, 0, 7)]),
        ("fail_task: counts, partition: 0, fatal: true, runs: all", [(1, 0, 4)]),
    ],
)
def test_which_launches_a_fault_strikes(fault, failures):
    run = suffering(f"{{{fault}}}", "locality.wait=1h")
    assert sorted(run.column("stage", "partition", "finished", outcome="ExceptionFailure")) == failures
    assert run.statuses == ["failed" if "runs: all" in fault else "succeeded"]


def test_runs_are_counted_over_the_whole_application():
    run = suffering("{fail_task: lines, partition: 0, runs: 2}", jobs="{rdd: words, repeat: 3}")
    assert run.column("stage", outcome="ExceptionFailure") == [1]


def test_a_slow_tasks_time_replaces_the_whole_tasks():
    run = suffering("{slow_task: words, partition: 1, time: 10s}")
    assert run.column("finished", stage=0, partition=1) == [10]


def test_a_failed_fetch_blames_the_executor_that_holds_that_output():
    run = suffering("{fail_fetch: counts, partition: 0, map: 1}")
    ((_, reason),) = run.seen(m.FetchFailureHandled, "reason")
    assert (reason.map_index, reason.executor_id) == (1, "2")
    assert (run.column("partition", stage=0, stage_attempt=1), run.removed) == ([1], {})


def test_a_failed_fetch_can_name_one_side_of_a_join():
    run = Run("""
        cluster: {executors: 2}
        rdds:
          left: {partitions: 1, locations: host-1}
          right: {partitions: 1, locations: host-2}
          joined: {shuffle: [left, right]}
        jobs: [{rdd: joined}]
        faults: [{fail_fetch: joined, source: right}]
    """)
    assert [stage.rdd for stage in run.result.stages if stage.attempt] == ["right", "joined"]


def test_a_killed_task_is_retried_and_not_blamed():
    run = suffering("{kill_task: 0, at: 1s}", "task.maxFailures=1")
    assert (run.outcomes, run.makespan) == ({"TaskKilled": 1, "Success": 4}, 5)


@pytest.mark.parametrize(
    ("queue", "finished"), [("network", [7, 7]), ("backend", [7, 7]), ("results", [7, 7]), ("dag", [3, 3])]
)
def test_a_stall_anywhere_on_the_way_back_delays_the_next_stage(queue, finished):
    run = suffering(f"{{delay: {queue}, at: 2s, by: 5s}}")
    assert (run.column("finished", stage=0), run.column("launched", stage=1)) == (finished, [7, 7])


@pytest.mark.parametrize("queue", ["network", "results"])
def test_one_executors_results_can_be_overtaken(queue):
    run = suffering(f"{{delay: {queue}, executor: 1, at: 2s, by: 5s}}")
    assert sorted(run.column("executor", "finished", stage=0)) == [("1", 7), ("2", 3)]


def test_a_stalled_network_also_holds_an_executor_that_joins_meanwhile():
    run = Run("""
        cluster: {executors: [{joins: 2s}]}
        rdds: {a: {partitions: 1}}
        jobs: [{rdd: a}]
        faults: [{delay: network, at: 1s, by: 5s}]
    """)
    assert run.makespan == 7


@pytest.mark.parametrize(
    ("stall", "order"),
    [
        ("", [0, 1, 0]),
        (", {delay: offers, at: 0s, by: 1h}", [0, 0, 1]),
        (", {delay: results, at: 0, by: 1.5}", [0, 1, 0]),
    ],
)
def test_a_retry_gets_the_core_that_it_freed_only_if_its_result_wins_the_race(stall, order):
    """BE-5."""
    faults = f"[{{fail_task: a, partition: 0}}{stall}]"
    run = Run(f"{{cluster: {{executors: 1}}, rdds: {{a: {{partitions: 2}}}}, jobs: [{{rdd: a}}], faults: {faults}}}")
    assert run.column("partition") == order


def test_a_fault_can_be_timed_from_a_jobs_submission():
    run = suffering("{kill_executor: 1, at: 1s, since_job: late}", jobs="{name: late, rdd: words, at: 10s}")
    assert run.removed == {"1": 11}
