"""Executors that go quiet (BE-9), and what a heartbeat brings back (EXE-6, FET-9)."""

import pytest

from sparksim import messages as m
from tests.actors.whole import Run

SILENT = """
    cluster: {executors: 2}
    rdds: {a: {partitions: 2, time: 100s}}
    jobs: [{rdd: a}]
    faults: [{silence_executor: 1, at: %s}]
"""


@pytest.mark.parametrize(("at", "expires"), [(1, 180), (59, 180), (71, 240)])
def test_silence_is_noticed_at_the_first_minute_more_than_120s_after_the_last_heartbeat(at, expires):
    run = Run(SILENT % at)
    assert run.removed == {"1": expires}
    assert run.column("executor", "launched", attempt=1) == [("2", expires)]


def test_the_timeout_and_its_check_can_be_set():
    settings = "network.timeout=30s", "network.timeoutInterval=7s"
    assert Run(SILENT % 1, *settings).removed == {"1": 35}
    assert Run(SILENT % 1, *settings, "storage.blockManagerHeartbeatTimeoutMs=45000").removed == {"1": 49}


def test_a_timeout_counts_against_the_tasks():
    assert Run(SILENT % 1, "task.maxFailures=1").statuses == ["failed"]


def test_a_silent_executor_still_gets_tasks_which_are_not_blamed_as_they_never_ran():
    run = Run(SILENT.replace("{rdd: a}", "{rdd: a, at: 5s}") % 1, "task.maxFailures=1")
    assert run.column("launched", "finished", "outcome", executor="1") == [(5, 180, "ExecutorLostFailure")]
    assert run.statuses == ["succeeded"]


def test_an_expired_executor_is_replaced():
    assert Run(SILENT.replace("executors: 2", "executors: 2, on_demand: {startup: 7s}") % 1).added["3"] == 187


@pytest.mark.parametrize(("stall", "removed"), [("100s", {}), ("200s", {"1": 180})])
def test_a_stalled_network_loses_the_executor_only_if_it_outlasts_the_timeout(stall, removed):
    run = Run(f"""
        cluster: {{executors: 2}}
        rdds: {{a: {{partitions: 2, time: 10min}}}}
        jobs: [{{rdd: a}}]
        faults: [{{delay: network, executor: 1, at: 1s, by: {stall}}}]
    """)
    assert (run.removed, run.statuses) == (removed, ["succeeded"])


def test_a_healthy_executor_never_expires():
    run = Run("{cluster: {executors: 1}, rdds: {a: {partitions: 1, time: 30d}}, jobs: [{rdd: a}]}")
    assert (run.removed, run.makespan) == ({}, 30 * 86400)


BLAMED = """
    cluster: {executors: 1}
    rdds:
      cached: {partitions: 1, time: 1s, cache: true}
      maps: {partitions: 1, time: 1s}
      reducers: {shuffle: maps, time: 1s}
    jobs: [{name: fill, rdd: cached}, {name: blame, rdd: reducers, after: fill}, {rdd: cached, at: %s}]
    faults: [{fail_fetch: reducers}]
"""


def test_a_blamed_executors_cached_blocks_come_back_with_its_next_heartbeat():
    first, again = Run(BLAMED % 25).seen(m.SparkListenerBlockUpdated)
    assert first == 1
    assert 10 <= again < 20


@pytest.mark.parametrize(("at", "preferred"), [(9, ()), (25, ((m.TaskLocation("host-1", "1"),),))])
def test_until_then_the_driver_does_not_know_of_them_but_the_executor_uses_them(at, preferred):
    run = Run(BLAMED % at)
    assert run.seen(m.TaskSetAdded, "task_set")[-1][1].locations == preferred
    assert run.jobs[-1].finished == at


RATES = """
    conf: {spark.speculation: true, spark.speculation.quantile: 0.5}
    cluster: {executors: 3}
    rdds: {a: {partitions: 2, time: [10s, 100s], records: %s}}
    jobs: [{rdd: a}]
"""


@pytest.mark.parametrize("spark", ["3.5", "4.3"])
@pytest.mark.parametrize("records", ["0", "[1000, 1000]", "[1000, 20000]"])
def test_a_task_is_marked_at_the_threshold_however_fast_it_reads(records, spark):
    """SPEC-4."""
    run = Run(RATES % records, "speculation.multiplier=3", spark=spark)
    assert run.seen(m.SparkListenerSpeculativeTaskSubmitted) == [30.1]
