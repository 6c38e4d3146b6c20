"""The range of a prediction, on scenarios whose readings can be worked out by hand."""

from math import exp, hypot, log

import pytest

import sparksim
from sparksim.scenario import build_scenario, override
from sparksim.simulation.prediction import prediction_of

MB = 2**20


def measured(rdds, executors=2, cluster=None, **more):
    cluster = {"executors": [{"id": str(n + 1)} for n in range(executors)], "cores": 1, **(cluster or {})}
    data = {"cluster": cluster | {"recorded": True}, "rdds": rdds, "jobs": [{"rdd": [*rdds][-1]}]}
    return build_scenario(data | more)


def spans(prediction):
    return {name: pytest.approx(span, rel=1e-3) for name, span in prediction.doubts.items() if name != "chance"}


def test_with_nothing_in_doubt_only_reruns_differ():
    found = sparksim.predict(measured({"a": {"partitions": 8, "time": 1}}), executors=4)
    assert (found.job_time, found.low, found.high) == pytest.approx((2, 2 / 1.05, 2.1))
    assert [*found.doubts] == ["chance"]


def test_unseen_contention_takes_a_third_of_the_time_on_the_larger_cluster():
    def stage(tasks):
        return measured(
            {"a": {"partitions": 8, "time": 1, "cluster_contention": {"tasks": tasks, "at_most": 1}}}, tasks
        )

    # Of 1.2 s at 4 tasks a third is shared, and that is halved at 2 tasks.
    assert spans(sparksim.predict(stage(2), executors=4)) == {"contention": (2, 2 * 1.2)}
    assert spans(sparksim.predict(stage(4), executors=2)) == {"contention": (4 / 1.2, 4)}
    assert spans(sparksim.predict(stage(4), conf={"spark.locality.wait": "0s"})) == {}


def test_doubts_add_as_squares_and_the_widest_is_named():
    rdd = {"partitions": 8, "time": 1, "cluster_contention": {"tasks": 2, "at_most": 1}}
    found = sparksim.predict(measured({"a": rdd}, replay_error=-0.1), executors=4)
    assert found.high == pytest.approx(2 * exp(hypot(log(1.2), log(1 / 0.9), log(1.05))))
    assert [*found.doubts] == ["contention", "replay", "chance"]
    assert "slow each other down across the cluster. To narrow it, use --calibrate" in str(found)


def test_a_tasks_overhead_may_be_half_or_double():
    scenario = measured({"a": {"partitions": 2, "time": 10, "overhead": 1}})
    # Ten tasks on each core share 9 s of work, or 9.5 s, or 8 s.
    assert spans(sparksim.predict(scenario, partitions={"a": 20})) == {"overhead": (14.5, 28)}


@pytest.mark.parametrize("cached", [False, True])
def test_a_stage_that_ran_cold_may_have_been_warming_up(cached):
    def stage(cold):
        if cached:
            rdds = {"c": {"partitions": 4, "time": 3, "cache": True}, "a": {"narrow": "c", "time": 0, "ran_cold": cold}}
        else:
            rdds = {"a": {"partitions": 4, "time": 3, "ran_cold": cold}}
        return measured(rdds, 4)

    assert spans(sparksim.predict(stage(True), executors=1)) == {"warm_up": (1.5 + 4 * 1.5, 12)}
    assert spans(sparksim.predict(stage(False), executors=1)) == {}


def test_input_that_stays_on_the_old_hosts_may_have_moved():
    rdd = {"partitions": 4, "time": 1, "locations": ["host-1", "host-2"] * 2}
    assert spans(sparksim.predict(measured({"a": rdd}), executors=4)) == {"placement": (1, 2)}


def test_one_partition_may_hide_a_hot_key():
    rdds = {"a": {"partitions": 1, "time": 0}, "b": {"shuffle": "a", "partitions": 1, "time": 12}}
    assert spans(sparksim.predict(measured(rdds, 12), partitions={"b": 12})) == {"hot_key": (1, 4)}


@pytest.mark.parametrize(
    ("output", "change", "expected"),
    [
        (1024 * MB, {"cores": 2}, {"spill": (2, 2 * 1.15)}),
        (1024 * MB, {"data": 0.5}, {"spill": (2 / 1.15, 2)}),
        (1024 * MB, {"executors": 4}, {}),
        (8 * MB, {"cores": 2}, {}),
    ],
)
def test_more_rows_on_an_executor_at_once_may_spill(output, change, expected):
    rdds = {"a": {"partitions": 1, "time": 0, "output": output}, "b": {"shuffle": "a", "partitions": 8, "time": 1}}
    assert spans(sparksim.predict(measured(rdds, conf={"spark.locality.wait": "0s"}), **change)) == expected


def test_a_cache_that_only_just_fits_may_not():
    rdds = {"c": {"partitions": 4, "time": 10, "cache": True, "cache_size": 400 * MB}, "a": {"narrow": "c", "time": 1}}
    scenario = measured(rdds, cluster={"storage_memory": 410 * MB}, jobs=[{"rdd": "a", "repeat": 2}])
    # With a fifth less room the fourth partition is not kept, and costs 10 s or 20 s again.
    low, high = sparksim.predict(scenario, executors=1).doubts["cache"]
    assert low == 48
    assert 58 <= high <= 68


def test_a_replacement_may_come_in_half_or_double_the_time():
    scenario = measured({"a": {"partitions": 1, "time": 5}}, 1, {"on_demand": {"startup": 10}})
    found = sparksim.predict(scenario, faults=[{"kill_executor": "1", "at": 1}])
    assert spans(found) == {"startup": (1 + 5 + 5, 1 + 20 + 5)}


def test_a_task_of_unknown_length_leaves_no_upper_bound():
    slow = {"slow_task": "a", "partition": 0, "time": 9, "at_least": True}
    found = sparksim.predict(measured({"a": {"partitions": 2, "time": 1}}, faults=[slow]), cores=2)
    assert (found.job_time, found.high, found.widest) == (9, None, "unfinished")
    assert str(found).startswith("at least 8.57s")


def test_processes_give_the_same_range():
    scenario = measured({"a": {"partitions": 2, "time": 10, "overhead": 1}})
    found = [prediction_of(scenario, lambda each: override(each, data=3), workers=workers) for workers in (1, 2)]
    assert found[0] == found[1]
    assert "overhead" in found[0].doubts


def test_a_scenario_that_was_not_measured_has_no_range():
    with pytest.raises(sparksim.InputError, match="only a scenario from a log has a range"):
        sparksim.predict("rides", executors=2)
