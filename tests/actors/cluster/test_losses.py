"""What each kind of loss costs, under each master, with and without a shuffle service (BE-7, BE-8, EXE-3, EXE-4)."""

import pytest

from sparksim import messages as m
from tests.actors.whole import Run

SERVICE = "shuffle.service.enabled=true"


def losing(fault, at, master="null", extra=""):
    """Each executor writes one map output by 10s. The third reducer starts at 20s."""
    return f"""
        cluster: {{executors: 2, master: {master}, {extra}}}
        rdds: {{maps: {{partitions: 2, time: 10s}}, reducers: {{shuffle: maps, partitions: 3, time: 10s}}}}
        jobs: [{{rdd: reducers}}]
        faults: [{{{fault}, at: {at}}}]
    """


@pytest.mark.parametrize(
    ("master", "fault", "counts"),
    [
        *((master, "kill_executor: 1", True) for master in ("null", "standalone", "yarn", "k8s")),
        *((master, "preempt_executor: 1", False) for master in ("null", "standalone", "yarn", "k8s")),
        *((master, "kill_host: host-1", master == "null") for master in ("null", "standalone", "yarn", "k8s")),
    ],
)
def test_which_losses_count_against_a_task(master, fault, counts):
    run = Run(losing(fault, 5, master), "task.maxFailures=1")
    assert run.statuses == ["failed" if counts else "succeeded"]


@pytest.mark.parametrize(("master", "known"), [("null", 5), ("standalone", 5), ("yarn", 5.2), ("k8s", 6)])
def test_yarn_and_kubernetes_take_a_while_to_say_why(master, known):
    run = Run(losing("kill_executor: 1", 5, master))
    assert (run.removed, run.column("finished", executor="1")) == ({"1": known}, [known])
    assert [time for time, *_ in run.sent(m.ExecutorLost) if _[1] == "DAGScheduler"] == [5]


@pytest.mark.parametrize(
    ("fault", "settings", "attempts"),
    [
        ("kill_executor: 1", [], "0.0:2 1.0:3 0.1:1 1.1:2"),
        ("kill_executor: 1", [SERVICE], "0.0:2 1.0:3"),
        ("silence_executor: 1", [SERVICE], "0.0:2 1.0:3"),
        ("kill_host: host-1", [SERVICE], "0.0:2 1.0:3 0.1:1 1.1:2"),
    ],
)
def test_a_shuffle_service_serves_output_for_as_long_as_its_host_is_up(fault, settings, attempts):
    assert Run(losing(fault, 15), *settings).attempts == attempts


@pytest.mark.parametrize(("master", "unregistered"), [("standalone", (15, "host")), ("yarn", (20, "fetch_failed"))])
def test_only_standalone_says_that_the_whole_host_went(master, unregistered):
    run = Run(losing("kill_host: host-1", 15, master), SERVICE)
    assert run.seen(m.MapOutputsUnregistered, "cause") == [unregistered]


@pytest.mark.parametrize(("whole_host", "attempts"), [("false", 3), ("true", 2)])
def test_a_dead_host_costs_an_attempt_per_executor_unless_one_failure_blames_it_all(whole_host, attempts):
    text = """
        cluster: {executors: [{count: 2, host: doomed}, {}]}
        rdds: {maps: {partitions: 3}, reducers: {shuffle: maps, partitions: 1}}
        jobs: [{rdd: reducers, map_stage: true}, {rdd: reducers, at: 5s}]
        faults: [{kill_host: doomed, at: 2s}]
    """
    run = Run(text, SERVICE, f"files.fetchFailure.unRegisterOutputOnHost={whole_host}")
    assert sum(stage.rdd == "reducers" for stage in run.result.stages) == attempts


def test_a_stale_location_is_tried_for_a_while_but_no_location_fails_at_once():
    text = losing("kill_executor: 1", 15, extra="fetch_failure_delay: 3s")
    stale = Run(text)
    newcomer = Run(text.replace("executors: 2", "executors: [{count: 2}, {joins: 16s}]"))
    for run, times, source in ((stale, (20, 23), "1"), (newcomer, (16, 16), None)):
        assert run.column("launched", "finished", outcome="FetchFailed")[0] == times
        assert run.seen(m.FetchFailureHandled, "reason")[0][1].executor_id == source


def test_a_fetch_from_a_silent_executor_fails_long_before_it_is_missed():
    run = Run(losing("silence_executor: 1", 15))
    assert (run.column("finished", outcome="FetchFailed"), run.removed) == ([20], {"1": 180})
    assert run.statuses == ["succeeded"]


def test_a_lost_executor_is_replaced_only_on_demand():
    assert Run(losing("kill_executor: 1", 5)).added == {"1": 0, "2": 0}
    assert Run(losing("kill_executor: 1", 5, extra="on_demand: {startup: 2s}")).added == {"1": 0, "2": 0, "3": 7}


def test_losing_an_executor_twice_is_losing_it_once():
    run = Run(losing("kill_executor: 1, at: 5}, {preempt_executor: 1", 6, extra="on_demand: {}"))
    assert (run.seen(m.SparkListenerExecutorRemoved), len(run.added)) == ([5], 3)


def test_a_lost_cached_partition_is_computed_again_and_the_others_are_not():
    run = Run(
        """
        cluster: {executors: 2}
        rdds: {a: {partitions: 2, time: 10s, cache: true}, b: {narrow: a, time: 1s}}
        jobs: [{rdd: a}, {rdd: b, at: 20s}]
        faults: [{kill_executor: 1, at: 15s}]
        """
    )
    assert sorted(end - start for start, end in run.column("launched", "finished", stage=1)) == [1, 11]


EXCLUDED = """
    conf: {spark.excludeOnFailure.enabled: true}
    cluster: {cores: 2, executors: [{id: good}, {id: bad}], on_demand: {startup: 5s}}
    rdds: {a: {partitions: 4, time: 10s}}
    jobs: [{rdd: a}, {rdd: a, at: 100s}]
    faults: [{fail_task: all, executor: bad, after: 1s}]
"""


def test_an_exclusion_ends_at_the_first_round_after_its_timeout():
    run = Run(EXCLUDED, "excludeOnFailure.timeout=85s")
    assert run.seen(m.SparkListenerExecutorExcluded, "executor_id") == [(20, "bad")]
    assert run.column("launched", stage=1, executor="bad") == [106, 106]


@pytest.mark.parametrize(
    ("settings", "removal"),
    [
        ([], (20, "killed by the driver")),
        (
            ["excludeOnFailure.killExcludedExecutors.decommission=true", "decommission.enabled=true"],
            (21, "decommissioned"),
        ),
    ],
)
def test_an_excluded_executor_can_be_killed_and_is_then_replaced(settings, removal):
    _, bad, replacement = Run(EXCLUDED, "excludeOnFailure.killExcludedExecutors=true", *settings).result.executors
    assert ((bad.removed, bad.reason), replacement.added) == (removal, removal[0] + 5)


def test_an_excluded_host_may_register_no_new_executor():
    text = EXCLUDED.replace("{id: bad}", "{id: bad}, {id: late, host: host-bad, joins: 50s}")
    run = Run(text, "excludeOnFailure.application.maxFailedExecutorsPerNode=1")
    assert (run.seen(m.SparkListenerNodeExcluded, "host"), "late" in run.added) == ([(20, "host-bad")], False)
