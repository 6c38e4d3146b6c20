"""Our actors and Spark's own scheduler classes, given the same scenarios."""

from collections import Counter
from itertools import count, islice

import pytest

from sparksim.actors.dag.recovery import Recovery
from sparksim.actors.tasks.delay import DelayScheduling
from sparksim.actors.tasks.task_set_manager import TaskSetManager
from sparksim.policies import Successes, ordering
from sparksim.scenario import dump_scenario
from tests.oracle import spark as real_spark
from tests.oracle.compare import comparable, situations
from tests.oracle.script import NotComparable, record
from tests.oracle.transcript import first_difference

pytestmark = [
    pytest.mark.skipif(real_spark.missing() is not None, reason=str(real_spark.missing())),
    pytest.mark.xdist_group("spark"),
]


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    with real_spark.running_spark(real_spark.compile_harness(tmp_path_factory.mktemp("oracle"))) as play:
        yield play


@pytest.fixture(scope="module")
def cases():
    return list(islice(comparable(count(), Counter()), 400))


def test_generated_scenarios_are_decided_as_spark_decides_them(spark, cases):
    for seed, scenario, recording in cases:
        difference = first_difference(recording.transcript, spark(recording.script))
        assert difference is None, f"seed {seed}:\n{difference}\n{dump_scenario(scenario)}"


def test_the_generated_scenarios_reach_every_mechanism(cases):
    reached = Counter(name for _, scenario, recording in cases for name in situations(scenario, recording))
    assert len(reached) == 17
    assert min(reached.values()) >= 3, reached


ALTERED_RULES = {
    "LOC-5: a launch never restarts the wait": (DelayScheduling, "reset", lambda *_: None),
    "SPEC-2: the lower median": (
        Successes,
        "median",
        property(lambda s: (-s._lower[0] if s._lower else s._upper[0]) / 1e6),
    ),
    "FET-1: any attempt's failure counts": (Recovery, "is_latest_attempt", lambda *_: True),
    "TSM-14: lost outputs are not resubmitted": (TaskSetManager, "loses_outputs", lambda *_: False),
    "POOL-2: pools go by name alone": (ordering._Pool, "key", lambda pool: (True, 0, pool.name)),
}


@pytest.mark.parametrize("rule", ALTERED_RULES)
def test_the_comparison_fails_when_a_rule_is_altered(spark, cases, monkeypatch, rule):
    monkeypatch.setattr(*ALTERED_RULES[rule])

    def differs(scenario, before):
        try:
            altered = record(scenario)
        except NotComparable:
            return False
        return altered.transcript != before.transcript and first_difference(altered.transcript, spark(altered.script))

    assert any(differs(scenario, recording) for _, scenario, recording in cases)
