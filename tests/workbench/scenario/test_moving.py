"""What a scenario's tasks take on another cluster."""

import pytest

from sparksim.scenario import build_scenario, override
from sparksim.simulation import Simulation
from sparksim.support.errors import InputError


def scenario(rdd, **cluster):
    return build_scenario(
        {"cluster": {"executors": 2, "cores": 1, **cluster}, "rdds": {"a": rdd}, "jobs": [{"rdd": "a"}]}
    )


def makespan(measured, **changes):
    return Simulation(override(measured, **changes)).run().makespan


def test_blocks_in_the_cluster_move_to_the_new_hosts_and_others_stay():
    measured = scenario({"partitions": 41, "locations": ["host-1", "host-2"] * 20 + ["far"], "replicas": 3})
    *inside, outside = override(measured, executors=5).rdds["a"].locations
    assert {len(set(hosts)) for hosts in inside} == {3}
    assert {host for hosts in inside for host in hosts} == {f"host-{n}" for n in range(1, 6)}
    assert outside == ("far",)
    assert override(measured, executors=1).rdds["a"].locations[:2] == (("host-1",), ("host-1",))
    assert override(measured, executors=2, cores=4).rdds == measured.rdds


@pytest.mark.parametrize(("changes", "time"), [({}, 4), ({"executors": 4}, 2.5), ({"executors": 1}, 7)])
def test_the_shared_part_of_a_task_follows_the_tasks_in_the_cluster(changes, time):
    measured = scenario({"partitions": 4, "time": 2, "cluster_contention": {"share": 0.25, "tasks": 2}})
    assert makespan(measured, **changes) == time


def test_slots_that_a_stage_cannot_use_slow_nothing():
    assert makespan(scenario({"partitions": 2, "cluster_contention": {"share": 1, "tasks": 2}}), executors=9) == 1


@pytest.mark.parametrize(("changes", "time"), [({"executors": 4}, 2), ({"cores": 2}, 2.5)])
def test_an_executors_share_follows_its_cores_alone(changes, time):
    measured = scenario({"partitions": 4, "time": 2, "executor_contention": {"share": 0.25, "tasks": 1}})
    assert makespan(measured, **changes) == time


def test_recorded_evictions_give_way_to_simulated_ones():
    rdds = {
        "a": {"partitions": 2, "time": 10, "cache": True, "cache_size": "200MB"},
        "b": {"narrow": "a", "time": 1, "recompute": [0, 7], "locations": "executor_host-1_1"},
    }
    cluster = {"executors": 1, "cores": 1, "storage_memory": "100MB", "recorded_evictions": True}
    measured = build_scenario({"cluster": cluster, "rdds": rdds, "jobs": [{"rdd": "a"}, {"rdd": "b", "after": "a"}]})
    assert makespan(measured) == 20 + 2 + 7
    assert makespan(measured, executors=2) == 10 + 1
    assert makespan(measured, data=0.5) == 10 + 1


def test_a_cold_start_is_paid_in_whichever_stage_first_meets_the_executor():
    rdds = {"a": {"partitions": 2, "setup": 5, "cold_start": 4}, "b": {"partitions": 3, "shuffle": "a", "time": 1}}
    measured = build_scenario({"cluster": {"executors": 2, "cores": 1}, "rdds": rdds, "jobs": [{"rdd": "b"}]})
    assert makespan(measured) == 6 + 2
    assert makespan(measured, executors=1) == 7 + 3
    assert makespan(measured, executors=3) == 6 + 5


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"cache_size": "1MB"}, "add `cache: true`"),
        ({"replicas": 3}, "give those too"),
        ({"cold_start": 1}, "a part of `setup`"),
        ({"frees": "b"}, "no RDD 'b'"),
        ({"recompute": [1, 2, 3]}, "3 entries for 2 partitions"),
    ],
)
def test_a_key_that_cannot_apply_is_refused(keys, cause):
    with pytest.raises(InputError, match=cause):
        scenario({"partitions": 2, **keys})
