"""A cache that does not fit (MEM-1, MEM-2)."""

import pytest

from sparksim.scenario import build_scenario
from sparksim.simulation import Simulation


def cached(partitions, megabytes, **keys):
    """Each partition takes 10 s to compute."""
    return {"partitions": partitions, "time": 10, "cache": True, "cache_size": f"{megabytes}MB", **keys}


def job_times(rdds, order, faults=(), conf=None, **cluster):
    jobs = [{"name": f"j{n}", "rdd": rdd, "after": [f"j{n - 1}"] if n else []} for n, rdd in enumerate(order)]
    cluster = {"executors": 1, "cores": 1, "storage_memory": "100MB", **cluster}
    data = {"cluster": cluster, "conf": conf or {}, "rdds": rdds, "jobs": jobs, "faults": faults, "check": True}
    return [job.finished - job.submitted for job in Simulation(build_scenario(data)).run().jobs]


@pytest.mark.parametrize(("executors", "times"), [(1, [40, 20, 20]), (2, [20, 0, 0])])
def test_an_rdd_keeps_the_partitions_that_fit_and_never_evicts_its_own(executors, times):
    assert job_times({"a": cached(4, 200)}, "aaa", executors=executors) == times


def test_the_least_recently_used_goes_first():
    rdds = {name: cached(1, 50) for name in "abc"}
    assert job_times(rdds, "abacab") == [10, 10, 0, 10, 0, 10]


def test_a_block_that_can_never_fit_evicts_nothing():
    assert job_times({"a": cached(1, 50), "b": cached(1, 101)}, "abab") == [10, 10, 0, 10]


def test_a_block_on_disk_is_not_computed_again_but_takes_memory_first():
    rdds = {"a": cached(1, 100), "b": cached(2, 200, cache_on_disk=True)}
    assert job_times(rdds, "abba") == [10, 20, 0, 10]


def test_memory_that_was_freed_spares_an_older_block():
    rdds = {"a": cached(1, 50), "b": cached(1, 50), "c": cached(1, 50, frees="b")}
    assert job_times(rdds, "abca") == [10, 10, 10, 0]


def test_a_block_that_is_not_kept_is_computed_for_each_reader_in_a_task():
    rdds = {"a": cached(1, 101), "b": {"narrow": "a"}, "c": {"narrow": ["a", "b"]}}
    assert job_times(rdds, "c") == [20]


def test_the_slowdown_is_for_all_that_an_evicted_block_needs_and_not_for_its_first_time():
    rdds = {"input": {"partitions": 1, "time": 1}, "a": cached(1, 101, narrow="input")}
    assert job_times(rdds, "aa", recompute_slowdown=2) == [11, 22]


def test_a_migrated_block_needs_room_on_its_new_executor():
    conf = dict.fromkeys(("spark.decommission.enabled", "spark.storage.decommission.enabled"), True)
    rdds = {"a": cached(2, 200), "pause": {"partitions": 1, "time": 0, "planning": 60}}
    faults = [{"decommission_executor": 2, "at": 11}]
    assert job_times(rdds, ["a", "pause", "a"], faults, conf, executors=2)[-1] == 10
