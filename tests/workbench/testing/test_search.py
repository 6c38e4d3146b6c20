import gc

import pytest

from sparksim import Simulation
from sparksim import messages as m
from sparksim.policies import OrderingPolicy
from sparksim.scenario import dump_scenario, load_scenario, override, parse_scenario
from sparksim.scenario.faults import kind_of
from sparksim.testing import INVARIANTS, Faults, Invariant, InvariantViolation, check, fuzz, on, workloads
from sparksim.testing.shrink import shrink
from sparksim.testing.situations import SITUATIONS


def test_a_seeded_pass_finds_nothing_and_reaches_the_awkward_situations():
    report = fuzz(examples=750, seed=1, shrinking=False)
    found = report.counterexample
    assert found is None, f"{found.violation}\n{dump_scenario(found.scenario)}"
    assert report.examples == 750
    assert set(report.situations) <= set(SITUATIONS)
    # The rarest few need more examples than this, or another hypothesis's luck.
    assert len(report.situations) >= len(SITUATIONS) - 3
    assert min(report.situations[name] for name in ("stage retry", "stale result", "speculative copy")) >= 20


def test_the_outcome_does_not_depend_on_the_workers():
    rides = load_scenario("rides")
    one = rides.replace(rdds=rides.rdds | {"unused": {"partitions": 1000}})  # which makes the batches small
    thresholds = gc.get_threshold()
    assert fuzz(one, examples=20, seed=3) == fuzz(one, examples=20, seed=3, workers=2) != fuzz(one, examples=20, seed=4)
    assert gc.get_threshold() == thresholds


def test_a_missed_outcome_is_shrunk_within_the_faults_allowed_and_keeps_the_workload():
    fragile = override(load_scenario("rides"), conf={"spark.task.maxFailures": 2})
    fragile = fragile.replace(faults=[{"slow_task": "rides", "partition": 0, "time": 3}])
    scenario, violation = fuzz(fragile, faults=Faults(["fail_task", "delay"], task_failures=2)).counterexample
    assert violation.invariant == "expected-job-outcomes"
    assert (scenario.rdds, scenario.cluster, scenario.conf) == (fragile.rdds, fragile.cluster, fragile.conf)
    own, *added = scenario.faults
    assert own == fragile.faults[0]
    assert sum(len(fault.partition) * len(fault.runs) for fault in added) == 2
    assert Simulation(scenario).run().jobs[0].status == "failed"


def test_an_invariant_of_ones_own_gives_a_minimal_scenario_that_fails_alike_from_its_text():
    class NoStageRunsTwice(Invariant):
        @on(m.SparkListenerStageSubmitted)
        def submitted(self, event):
            if event.stage.attempt:
                self.fail("again")

    invariants = [*INVARIANTS, NoStageRunsTwice]
    scenario, violation = fuzz(workloads(features=["caching", "fair"]), invariants=invariants).counterexample
    assert len(scenario.rdds) <= 2 and len(scenario.jobs) == len(scenario.faults) == 1 and not scenario.conf
    with pytest.raises(InvariantViolation) as raised:
        check(parse_scenario(dump_scenario(scenario)), invariants)
    assert str(raised.value) == str(violation)


def test_a_policy_that_gives_a_senseless_answer_only_after_a_retry_is_found():
    class Forgetful(OrderingPolicy):
        def key(self, task_set):
            return {0: task_set.num_tasks}.get(task_set.task_set.stage_attempt)

    _, violation = fuzz(build=lambda scenario: Simulation(scenario, ordering=Forgetful())).counterexample
    assert violation.invariant == "actors-do-not-raise"
    assert "Forgetful.key returned None" in violation.problem


def test_shrinking_drops_all_that_is_not_needed_and_rounds_the_times():
    start = parse_scenario("""
        conf: {spark.speculation: true}
        cluster: {cores: 2, executors: [{}, {slowdown: 4}, {}], latency: 10ms}
        rdds:
          a: {partitions: 4, time: [1, 2, 5, 1], cache: true}
          b: {shuffle: a, partitions: 3}
          c: {union: [a, b]}
        jobs: [{rdd: c}, {rdd: b, at: 1}]
        faults: [{delay: dag, at: 0.3, by: 1}, {kill_executor: 1, at: 0.751}, {fail_task: b, partition: 2}]
    """)
    small = shrink(start, lambda scenario: "ExecutorLostFailure" in Simulation(scenario).run().outcomes())
    assert [rdd.partitions for rdd in small.rdds.values()] == [1]
    assert not small.conf and len(small.jobs) == 1
    assert [(kind_of(fault), round(fault.at, 1) == fault.at) for fault in small.faults] == [("kill_executor", True)]
