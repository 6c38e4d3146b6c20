"""Policies that go by the clock get their turn, and a job that is stuck is given only a cause that is true."""

import math
from pathlib import Path

import pytest

import sparksim
from sparksim import Simulation
from sparksim.actors.tasks import periodic
from sparksim.policies import FairOrdering, LocalityPolicy, OrderingPolicy, SpeculationPolicy
from sparksim.scenario import load_scenario

ONE_TASK = {"cluster": {"executors": 1}, "rdds": {"a": {"partitions": 1}}, "jobs": [{"rdd": "a"}]}
EXCLUSION = {"spark.excludeOnFailure.enabled": True}


class Never(OrderingPolicy):
    def order(self, changed):
        super().order(changed)
        return []


@pytest.fixture
def _little_patience(monkeypatch):
    monkeypatch.setattr(periodic, "MAX_FRUITLESS_CHECKS", 50)


def deferring(scenario, may_run, base=OrderingPolicy, **options):
    class Deferring(base):
        def order(self, changed):
            return (task_set for task_set in super().order(changed) if may_run(task_set, simulation.now))

    simulation = Simulation(scenario, ordering=Deferring, **options)
    return simulation.run()


@pytest.mark.parametrize("base", [OrderingPolicy, FairOrdering])
@pytest.mark.parametrize(("until", "interval", "end"), [(5, "1s", 6), (4.2, "1s", 6), (5, "3s", 7), (900, "1s", 901)])
def test_an_ordering_that_defers_is_asked_at_each_periodic_offer(base, until, interval, end):
    conf = {"spark.scheduler.revive.interval": interval}
    assert deferring(ONE_TASK, lambda _, now: now >= until, base, conf=conf).jobs[0].finished == end


@pytest.mark.usefixtures("_little_patience")
def test_it_is_asked_for_as_long_as_anything_else_goes_on():
    scenario = {
        "cluster": {"executors": 2},
        "rdds": {"a": {"partitions": 1, "time": 500}, "b": {"partitions": 1}},
        "jobs": [{"rdd": "a"}, {"rdd": "b"}],
    }
    result = deferring(scenario, lambda task_set, now: task_set.task_set.priority == 0 or now >= 200)
    assert [job.finished for job in result.jobs] == [500, 201]


@pytest.mark.usefixtures("_little_patience")
def test_each_launch_renews_the_patience():
    scenario = ONE_TASK | {"rdds": {"a": {"partitions": 3, "time": 0.5}}}
    assert deferring(scenario, lambda _, now: now % 40 == 39).jobs[0].finished == 119.5


@pytest.mark.parametrize("slow", [100, 1e6])
def test_a_threshold_that_goes_by_the_clock_is_asked_at_each_check(slow):
    class FromFive(SpeculationPolicy):
        def threshold(self, task_set, successes):
            return 0 if simulation.now >= 5 else None

    scenario = {
        "cluster": {"executors": 2},
        "rdds": {"a": {"partitions": 2}},
        "jobs": [{"rdd": "a"}],
        "faults": [{"slow_task": "a", "partition": 1, "time": slow}],
    }
    simulation = Simulation(scenario, speculation=FromFive)
    assert simulation.run().jobs[0].finished == 6


@pytest.mark.usefixtures("_little_patience")
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"conf": EXCLUSION},
        {"cluster": {"master": "local[1]"}},
        {"rdds": {"a": {"partitions": 1, "barrier": True}}},
        {"rdds": {"a": {"partitions": 1, "locations": "host-1"}}},
    ],
)
@pytest.mark.parametrize("every_tick", [False, True])
def test_an_ordering_that_never_launches_is_named_as_the_cause(changes, every_tick):
    (job,) = sparksim.run(ONE_TASK | changes, ordering=Never, every_tick=every_tick).jobs
    assert job.status == "stuck"
    assert "left out by Never.order" in job.error
    assert not any(word in job.error for word in ("exclusion", "locality", "barrier"))


@pytest.mark.usefixtures("_little_patience")
def test_an_older_attempts_success_is_no_cause_by_itself():
    scenario = {
        "cluster": {"executors": 1, "cores": 2},
        "rdds": {"a": {"partitions": 1}, "b": {"partitions": 2, "shuffle": "a"}},
        "jobs": [{"rdd": "b"}],
        "faults": [{"fail_fetch": "b", "partition": 0}, {"slow_task": "b", "partition": 1, "time": 3}],
    }
    result = deferring(scenario, lambda task_set, _: (task_set.stage_id, task_set.stage_attempt) != (1, 1))
    assert "stage 1.1 (b) is left out by Deferring.order" in result.jobs[0].error


def test_a_locality_wait_with_no_end_is_named_as_the_cause():
    class Endless(LocalityPolicy):
        def wait(self, task_set, level):
            return math.inf

    scenario = ONE_TASK | {"rdds": {"a": {"partitions": 2, "locations": ["host-1", "far"]}}, "conf": EXCLUSION}
    assert "its locality wait has no end" in sparksim.run(scenario, locality=Endless).jobs[0].error


def test_a_task_that_never_ends_is_named_as_the_cause():
    scenario = ONE_TASK | {"jobs": [{"rdd": "a"}, {"rdd": "a", "name": "behind"}], "conf": EXCLUSION}
    with Simulation(scenario) as simulation:
        simulation.advance_by(0.5)
        simulation.env.result_lane("1").hold()
        first, second = simulation.run().jobs
    assert "waits for task 0 on executor 1" in first.error
    assert "waits for task 1 on executor 1" in second.error


@pytest.mark.parametrize("conf", [{}, EXCLUSION])
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("stranded-task", "never relaunches a task"),
        ("barrier-partly-done", "an earlier attempt finished one of its tasks"),
        ("excluded-beside-leaving-executor", "exclusion keeps it from every executor"),
        ("late-completion-notice", "has no task set that can launch"),
        ("local-mode-locality-wait", "local mode has no periodic offer"),
        ("killed-task-gets-no-executor", "no executor is left"),
    ],
)
def test_each_of_sparks_hangs_has_its_own_cause(name, cause, conf):
    scenario = load_scenario(Path(__file__).parents[1] / "checking" / "spark_defects" / f"{name}.yaml")
    assert cause in sparksim.run(scenario, conf=conf).jobs[0].error
