import pytest

from sparksim.eventlog.replay import replay_log
from sparksim.eventlog.whatif import what_if
from sparksim.simulation import Simulation
from sparksim.support.errors import InputError
from tests.workbench.eventlog.samples import Log, recorded


def run(log, **changes):
    said = []
    scenario = replay_log(recorded(log) if isinstance(log, str) else log, simulate_allocation=True).scenario
    return Simulation(what_if(scenario, **changes, notify=said.append)).run(), " ".join(said)


def peak(result):
    def there(time):
        return sum(
            each.added <= time and (each.removed is None or each.removed - 5 > time) for each in result.executors
        )

    return max(there(executor.added) for executor in result.executors)  # standalone reports a release 5 s late


@pytest.mark.parametrize("count", [1, 3, 9])
def test_fixed_executors_turn_dynamic_allocation_off(count):
    result, said = run("dynamic-allocation", executors=count)
    assert [(each.added < result.start, each.removed) for each in result.executors] == [(True, None)] * count
    assert "dynamic allocation is turned off" in said


def test_dynamic_allocation_answers_to_its_settings():
    assert peak(run("dynamic-allocation", conf={"spark.dynamicAllocation.maxExecutors": 2})[0]) == 2
    assert peak(run("dynamic-allocation", conf={"spark.dynamicAllocation.maxExecutors": 7})[0]) == 7


def test_dynamic_allocation_can_be_turned_on():
    result, said = run("w1-2cores", conf={"spark.dynamicAllocation.enabled": True})
    assert len(result.executors) > 1
    assert "executors on demand" in said


def test_copies_join_with_the_first_executors_and_not_with_a_replacement():
    result, _ = run("executor-lost-map", executors=5)
    assert [executor.added < result.start for executor in result.executors] == [True] * 5 + [False]


def test_a_loss_that_would_leave_no_executor_is_left_out(tmp_path):
    log = Log()
    log.simple_job(0, at=0, until=1000, executor="2")
    log.remove("1", 500, "Command exited with code 137")
    result, said = run(log.save(tmp_path), executors=1)
    assert (result.jobs[0].status, result.makespan) == ("succeeded", 1)
    assert "the loss of executor 1 is left out" in said


def test_the_faults_of_executors_that_are_not_kept_go_with_them(tmp_path):
    log = Log()
    log.simple_job(0, at=0, until=1000)
    log.remove("2", 500, "Command exited with code 137")
    assert "not kept (2)" in run(log.save(tmp_path), executors=1)[1]


def test_a_cache_is_not_left_waiting_for_an_executor_that_is_not_kept():
    result, _ = run("locality-wait-3s", executors=2)  # the log cached on the second and third to join
    assert [job.finished - job.submitted < 1 for job in result.jobs[1:7]] == [True] * 6


def test_executor_instances_is_another_way_to_say_executors():
    assert len(run("lesson", conf={"spark.executor.instances": 5})[0].executors) == 5


def test_without_speculation_the_straggler_is_waited_for():
    result, _ = run("speculation", conf={"spark.speculation": False})
    assert result.outcomes() == {"Success": 30}
    assert max(task.finished - task.launched for task in result.tasks) > 4.2  # it was killed after 4.3 s


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"conf": {"spark.sql.adaptive.enabled": "true"}}, "taken as recorded"),
        ({"conf": {"spark.cores.max": "4"}}, "taken as recorded"),
        ({"conf": {"spark.executor.memory": "8g"}}, "spark.executor.memory"),
        ({"conf": {"spark.dynamicAllocation.enabled": "maybe"}}, "expected true or false"),
        ({"conf": {"spark.dynamicAllocation.enabled": "false"}}, "add --executors N"),
        ({"conf": {"spark.dynamicAllocation.enabled": "true"}, "executors": 2}, "maxExecutors"),
        ({"conf": {"spark.executor.instances": "3"}, "executors": 2}, "disagree"),
        ({"executors": 0}, "takes 1 to"),
        ({"faults": [{"kill_executor": "nobody", "at": 1}]}, r"--fault: faults\[0\].*no executor 'nobody'"),
    ],
)
def test_a_change_that_cannot_be_predicted_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        run("dynamic-allocation", **changes)
