"""Every run ends: stuck with a reason if it must, and without recursion however deep its lineage."""

import pytest

from sparksim.scenario import build_scenario, parse_scenario
from sparksim.simulation import Simulation, recorder
from tests.actors.varied import varied_scenario
from tests.actors.whole import Run


@pytest.mark.parametrize(
    ("cluster", "rdd", "faults", "reason", "makespan"),
    [
        ("executors: 0", "", "", "no executor ever registered", 0),
        ("executors: 1", "", "{kill_executor: 1, at: 2s}", "no executor is left", 2),
        ("executors: 1", "", "{silence_executor: 1, at: 2s}", "no heartbeat", 180),
        ("executors: 1", "", "{decommission_executor: 1, at: 2s}", "decommissioned", 5),
        ("executors: 2", "barrier: true", "{kill_executor: 1, at: 2s}", "at once, and the cluster has only 1", 2.2),
    ],
)
def test_a_stuck_job_says_why(cluster, rdd, faults, reason, makespan):
    run = Run(f"""
        cluster: {{{cluster}}}
        rdds: {{a: {{partitions: 2, time: 5s, {rdd}}}, z: {{shuffle: a}}}}
        jobs: [{{name: first, rdd: z}}, {{rdd: a, after: first}}]
        faults: [{faults}]
    """)
    first, second = run.jobs
    assert (run.statuses, first.finished, second.submitted, run.makespan) == (["stuck"] * 2, None, None, makespan)
    assert reason in first.error
    assert "waits for first" in second.error


def test_dynamic_allocation_with_nobody_to_grant_executors_is_stuck():
    text = "{cluster: {on_demand: {capacity: 0}}, rdds: {a: {partitions: 9}}, jobs: [{rdd: a}]}"
    assert Run(text, "dynamicAllocation.enabled=true").statuses == ["stuck"]


def ends_by_itself(scenario):
    """The result, from a test that fails where a run would hang."""
    with Simulation(scenario) as simulation:
        simulation.env.dispatcher.run(steps=5000)
        assert simulation.env.dispatcher.next_due() is None
        return simulation.result()


def test_a_barrier_retry_that_a_straggler_has_left_one_task_short_is_stuck():
    text = """
    cluster: {executors: 2, latency: 500ms}
    rdds: {a: {partitions: 2, time: [1s, 1.5s], barrier: true, locations: [host-1, host-2]}, z: {shuffle: a}}
    jobs: [{rdd: z}]
    faults: [{fail_task: a, partition: 0}]
    """
    (job,) = ends_by_itself(parse_scenario(text)).jobs
    assert (job.status, "barrier" in job.error, "exclu" in job.error) == ("stuck", True, False)


def test_a_task_excluded_from_all_but_a_decommissioning_executor_is_stuck():
    (job,) = Run("""
        conf: {spark.excludeOnFailure.enabled: true}
        cluster: {executors: 2}
        rdds: {a: {partitions: 1}}
        jobs: [{rdd: a, at: 2s}]
        faults: [{decommission_executor: 2, at: 1s}, {fail_task: a}]
    """).jobs
    assert (job.status, "exclu" in job.error) == ("stuck", True)


def test_varied_scenarios_end_and_every_launch_has_an_outcome():
    for seed in range(200):
        result = ends_by_itself(varied_scenario(seed))
        assert all(task.outcome for task in result.tasks), seed


def test_a_stage_that_spark_would_retry_for_ever_is_stuck(monkeypatch):
    monkeypatch.setattr(recorder, "MAX_STAGE_ATTEMPTS", 50)
    text = "{cluster: {executors: 1}, rdds: {a: {partitions: 1}, z: {shuffle: a}}, jobs: [{rdd: z}]}"
    run = Run(text[:-1] + ", faults: [{fail_fetch: z, runs: all}]}", "stage.maxConsecutiveAttempts=2000000000")
    assert run.statuses == ["stuck"]
    assert "would go on retrying" in run.jobs[0].error


def chain(link, length, **sections):
    rdds = {"0": {"partitions": 1}} | {str(i): {link: str(i - 1), "time": 1} for i in range(1, length)}
    scenario = {"cluster": {"executors": 2}, "rdds": rdds, "jobs": [{"rdd": str(length - 1)}]} | sections
    return Simulation(build_scenario(scenario)).run()


def test_a_chain_of_3000_stages():
    result = chain("shuffle", 3000)
    assert (result.makespan, [stage.id for stage in result.stages]) == (3000, list(range(3000)))


def test_a_chain_of_3000_stages_is_run_again_from_the_top_when_all_its_output_is_lost():
    cluster = {"executors": [{}, {"joins": 2999.5}]}
    result = chain("shuffle", 3000, cluster=cluster, faults=[{"kill_executor": 1, "at": 2999.5}])
    assert (result.jobs[0].status, result.makespan) == ("succeeded", 2999.7 + 3000)


def test_a_chain_of_3000_stages_can_be_aborted_at_its_start():
    result = chain("shuffle", 3000, faults=[{"fail_task": "0", "runs": "all"}])
    assert (result.jobs[0].status, result.makespan) == ("failed", 4)


def test_a_chain_of_3000_narrow_steps_is_one_task():
    result = chain("narrow", 3000)
    assert (result.makespan, len(result.tasks)) == (3000, 1)


def test_a_ladder_of_diamonds_is_not_walked_once_per_path():
    rdds = {"0": {"partitions": 1, "cache": True}}
    for i in range(1, 60):
        rdds |= {f"{i}{side}": {"narrow": str(i - 1)} for side in "ab"} | {str(i): {"narrow": [f"{i}a", f"{i}b"]}}
    scenario = build_scenario({"cluster": {"executors": 1}, "rdds": rdds, "jobs": [{"rdd": "59"}]})
    assert Simulation(scenario).run().jobs[0].status == "succeeded"


def test_a_barrier_job_told_to_wait_for_slots_for_ever_is_stuck(monkeypatch):
    monkeypatch.setattr(recorder, "MAX_BARRIER_CHECKS", 50)
    scenario = parse_scenario("""
        conf: {spark.scheduler.barrier.maxConcurrentTasksCheck.maxFailures: 2147483647}
        cluster: {executors: 1}
        rdds: {a: {partitions: 2, barrier: true}}
        jobs: [{rdd: a}]
    """)
    result = Simulation(scenario).run()
    assert result.jobs[0].status == "stuck"
    assert "needs 2 slots at once and the cluster has 1" in result.jobs[0].error
    assert result.makespan == 49 * 15


def test_a_timer_set_for_the_end_of_time_does_not_keep_the_run_going():
    scenario = parse_scenario("""
        conf: {spark.scheduler.barrier.maxConcurrentTasksCheck.interval: 9223372036854775807s}
        cluster: {executors: 1}
        rdds: {a: {partitions: 2, barrier: true}}
        jobs: [{rdd: a}]
    """)
    assert Simulation(scenario).run().jobs[0].status == "stuck"
