from sparksim.scenario import build_scenario
from sparksim.simulation import Simulation


def test_a_denied_task_that_takes_no_time_does_not_stop_the_clock():
    # The first copy holds the commit from 0 to 2s. Its speculative twin is marked at 1.1s, and denied.
    scenario = build_scenario(
        {
            "conf": {"spark.speculation": True, "spark.speculation.task.duration.threshold": "1s"},
            "cluster": {"executors": 2},
            "rdds": {"rows": {"partitions": 1, "time": 0}},
            "jobs": [{"rdd": "rows", "commit": True, "commit_time": "2s"}],
        }
    )
    result = Simulation(scenario).run()
    assert [(task.launched, task.finished, task.outcome) for task in result.tasks] == [
        (0, 2, "Success"),
        (1.1, 1.11, "TaskCommitDenied"),
    ]


def test_a_fault_added_during_a_run_counts_launches_from_then_on():
    simulation = Simulation({"cluster": {}, "rdds": {"rows": {"partitions": 1}}})
    for time in (10, 20):
        simulation.inject({"fail_task": "rows"})
        simulation.submit("rows")
        simulation.advance_to(time)
    assert simulation.run().outcomes() == {"ExceptionFailure": 2, "Success": 2}
