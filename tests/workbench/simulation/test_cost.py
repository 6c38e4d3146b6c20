import pytest

import sparksim
from sparksim.eventlog.replay import replay_log
from sparksim.simulation.budget import Budget
from sparksim.support.errors import InputError
from tests.workbench.analysis.runs import scenario
from tests.workbench.eventlog.samples import recorded

WORK = {"work": {"partitions": 2, "time": 10}}


def test_executors_cost_before_the_first_job_and_until_the_application_stops():
    result = sparksim.run(scenario(WORK, executors=2, jobs=[{"rdd": "work", "at": 5}], stops_after=20))
    assert (result.core_seconds, result.held_core_seconds) == (2 * 10, 2 * 35)


def test_with_no_stop_given_idle_executors_cost_until_they_are_released():
    conf = {"spark.dynamicAllocation.enabled": True, "spark.dynamicAllocation.initialExecutors": 2}
    result = sparksim.run(scenario(WORK, executors=2, cluster={"on_demand": True}, conf=conf))
    assert result.held_core_seconds == 2 * (10 + 60)


def test_a_fault_after_the_end_does_not_lengthen_the_bill():
    result = sparksim.run(scenario(WORK, executors=2, faults=[{"kill_executor": "1", "at": 500}]))
    assert result.held_core_seconds == 20


def test_a_replay_stops_as_long_after_its_last_job_as_the_log_does():
    replay = replay_log(recorded("w3-4cores"), keep_log=True)
    tail = (replay.log.ended - max(job.finished for job in replay.log.jobs.values())) / 1000
    assert 0 < tail == replay.scenario.stops_after == replay.replayed.stops_after


@pytest.mark.parametrize("given", [{"price": 0}, {"price": float("nan")}, {"deadline": "soon"}, {"deadline": 0}])
def test_a_bad_price_or_deadline_is_refused(given):
    with pytest.raises(InputError, match=f"--{next(iter(given))}"):
        Budget.of(**given)
