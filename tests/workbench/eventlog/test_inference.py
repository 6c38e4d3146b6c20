"""What is taken from a log, on logs small enough to reason about."""

import pytest

from sparksim.eventlog.limits import LogError
from sparksim.eventlog.replay import replay_log
from sparksim.eventlog.whatif import what_if
from sparksim.simulation import Simulation
from tests.workbench.eventlog.samples import START, Log, events_of, recorded, write_events

THROWS = {"reason": {"Reason": "ExceptionFailure"}}
LOST = {"reason": {"Reason": "ExecutorLostFailure"}}


@pytest.fixture
def replay(tmp_path):
    return lambda log: replay_log(log.save(tmp_path))


def waits(replayed):
    return {job.name: (job.after, job.delay) for job in replayed.scenario.jobs}


def one_stage(log, tasks, count, end=None, error=None):
    log.stage(0, count)
    log.job(0, 0, [0])
    log.run(0, 0, tasks)
    log.end(0, end or max(task[3] for task in tasks), error)
    return log


def test_launch_times_and_job_ends_are_predicted_and_not_copied(replay):
    # Nothing explains why the second task waited while executor 2 was idle, or why the job ended late.
    replayed = replay(one_stage(Log(), [(0, "1", 0, 1000), (1, "1", 4000, 5000)], 2, end=9000))
    assert (replayed.recorded.makespan, replayed.replayed.makespan) == (9, 1)
    assert replayed.error == pytest.approx(-8 / 9)
    assert "off by -88.9%" in replayed.warning


def two_stages(first, second):
    """The second stage is submitted at 5 s. Each argument is a task's launch and finish."""
    log = Log()
    log.stage(0, 1)
    log.stage(1, 1, parents=[0])
    log.job(0, 0, [0, 1])
    log.run(0, 0, [(0, "1", *first)], writes=0)
    log.events[-1]["Stage Info"]["Completion Time"] = START + 5000
    log.run(1, 5000, [(0, "1", *second)])
    log.end(0, second[1])
    return log


@pytest.mark.parametrize(
    ("first", "second"),
    [((0, 2000), (5000, 6000)), ((0, 2000), (5300, 6300)), ((0, 2000), (9000, 10_000))],
)
def test_moving_a_stages_tasks_in_the_log_does_not_move_the_prediction(replay, first, second):
    assert replay(two_stages(first, second)).replayed.makespan == 3


def test_a_cold_drivers_time_to_hand_over_its_first_tasks_is_paid_once(replay):
    assert replay(two_stages((200, 2200), (5000, 6000))).replayed.makespan == 3.2


@pytest.mark.parametrize(("gpus", "each", "makespan"), [("1", "0.5", 2), ("2", "2", 4), ("1", "0.1", 1), ("1", "0", 1)])
def test_gpus_limit_how_many_tasks_an_executor_runs(replay, gpus, each, makespan):
    log = Log({"spark.executor.resource.gpu.amount": gpus, "spark.task.resource.gpu.amount": each}, 1, cores=4)
    tasks = [(index, "1", 1000 * index, 1000 * index + 1000) for index in range(4)]
    assert replay(one_stage(log, tasks, 4)).replayed.makespan == makespan


def test_the_drivers_pauses_do_not_flatter_the_error(replay):
    log = one_stage(Log(), [(0, "1", 0, 1000)], 1, end=3000)
    log.simple_job(1, at=1_000_000, until=1_001_000)
    assert replay(log).error == -0.5


def test_a_task_holds_its_core_only_until_the_next_one_starts_there(replay):
    replayed = replay(one_stage(Log(executors=1), [(0, "1", 0, 15), (1, "1", 10, 25), (2, "1", 20, 35)], 3))
    assert replayed.scenario.rdds["stage-0"].time == (0.01, 0.01, 0.015)
    assert replayed.replayed.makespan == 0.035


def test_waiting_for_an_executor_is_not_taken_for_planning(replay):
    log = Log(executors=0)
    log.executor("1", at=5000)
    replayed = replay(one_stage(log, [(0, "1", 5000, 6000)], 1))
    assert replayed.scenario.rdds["stage-0"].planning == 0
    assert replayed.replayed.makespan == 6


def test_jobs_wait_for_what_had_ended(replay):
    log = Log()
    log.simple_job(0, at=0, until=1000)
    log.simple_job(1, at=1100, until=3000)
    log.simple_job(2, at=1150, until=2000, executor="2")
    log.simple_job(3, at=3500, until=4000)
    assert waits(replay(log)) == {
        "job-0": ((), 0),
        "job-1": (("job-0",), 0.1),
        "job-2": (("job-0",), 0.15),
        "job-3": (("job-1", "job-2"), 0.5),
    }


def test_job_groups_that_run_side_by_side_do_not_wait_for_each_other(replay):
    log = Log()
    for turn in range(4):  # each job starts just after one of the other group ends
        log.simple_job(2 * turn, at=1000 * turn, until=1000 * turn + 900, **{"spark.jobGroup.id": "a"})
        log.simple_job(2 * turn + 1, 1000 * turn + 50, 1000 * turn + 1020, "2", **{"spark.jobGroup.id": "b"})
    assert [waits(replay(log))[f"job-{job}"][0] for job in range(2, 8)] == [(f"job-{job}",) for job in range(6)]


def test_job_ids_are_the_logs_even_with_gaps(replay):
    log = Log()
    log.simple_job(3, at=0, until=10)
    log.simple_job(7, at=20, until=30)
    assert [job.id for job in replay(log).replayed.jobs] == [3, 7]


def test_a_job_with_no_partitions_replays(replay):
    log = Log()
    log.job(0, 100, [])
    log.end(0, 100)
    assert [(job.status, job.finished) for job in replay(log).replayed.jobs] == [("succeeded", 0.1)]


def test_a_second_shuffle_of_the_same_rdd_runs_and_a_reused_one_is_skipped(replay):
    log = Log()
    for job, at in enumerate((0, 3000, 6000)):
        log.stage(2 * job, 1, rdd=1)
        log.stage(2 * job + 1, 1, parents=[2 * job])
        log.job(job, at, [2 * job, 2 * job + 1])
        if job < 2:
            log.run(2 * job, at, [(0, "1", at, at + 1000)], writes=0)
            at += 1000
        log.run(2 * job + 1, at, [(0, "1", at, at + 500)])
        log.end(job, at + 500)
    assert [job.skipped_stages for job in replay(log).replayed.jobs] == [[], [], [4]]


def cached_then_read(reader_ran_on):
    log = Log()
    for job, (at, until, executor) in enumerate([(0, 5000, "1"), (6000, 7000, reader_ran_on)]):
        log.stage(job, 1, cached=1)
        log.job(job, at, [job])
        log.run(job, at, [(0, executor, at, until)])
        log.end(job, until)
    return log


def test_losing_a_cached_block_costs_its_computing_again(replay):
    replayed = replay(cached_then_read("1"))
    assert replayed.replayed.makespan == 7
    holder = replayed.replayed.tasks[0].executor
    assert Simulation(what_if(replayed.scenario, faults=[{"kill_executor": holder, "at": 5.5}])).run().makespan == 11


def test_a_cache_that_the_locality_contradicts_is_not_modelled(replay):
    replayed = replay(cached_then_read("2"))
    assert replayed.scenario.rdds["stage-1"].narrow == ()
    assert any("taken as evicted" in guess for guess in replayed.guesses)


def test_input_locations_come_from_the_locality_levels(replay):
    tasks = [(0, "1", 0, 10, {"locality": "NODE_LOCAL"}), (1, "1", 10, 20, {"locality": "ANY"}), (2, "2", 0, 10)]
    scenario = replay(one_stage(Log(), tasks, 3)).scenario
    assert scenario.rdds["stage-0"].locations == (("host-1",), ("other-rack-host",), ())


def test_before_3_3_a_retried_stages_indexes_are_mapped_to_partitions(tmp_path):
    events = events_of("executor-lost-reduce")
    for event in events:
        event.get("Task Info", {}).pop("Partition ID", None)
    old = replay_log(write_events(tmp_path / "log", events)).scenario
    assert old.rdds == replay_log(recorded("executor-lost-reduce")).scenario.rdds


def test_a_task_that_aborted_its_job_fails_however_often_it_is_allowed_to(replay):
    tasks = [(0, "1", 100 * run, 100 * run + 100, THROWS) for run in range(4)]
    scenario = replay(one_stage(Log(), tasks, 1, error="Job aborted")).scenario
    result = Simulation(what_if(scenario, conf={"spark.task.maxFailures": 9})).run()
    assert (result.jobs[0].status, result.makespan) == ("failed", 0.9)


def test_a_straggler_that_was_killed_loses_to_its_copy_again(replay):
    log = Log({"spark.speculation": "true", "spark.speculation.quantile": "0.5"})
    killed = {"reason": {"Reason": "TaskKilled"}}
    one_stage(log, [(0, "1", 0, 1000), (1, "2", 0, 4100, killed), (1, "1", 3100, 4100)], 2)
    log.events[-3]["Task Info"]["Speculative"] = True
    tasks = replay(log).replayed.tasks
    assert [(task.speculative, task.outcome) for task in tasks[1:]] == [(False, "TaskKilled"), (True, "Success")]


@pytest.mark.parametrize("rerun", [200, 1000, 3000])
def test_a_fetch_failure_from_a_healthy_executor_happens_again(replay, rerun):
    log = Log()
    log.stage(0, 1)
    log.stage(1, 1, parents=[0])
    log.job(0, 0, [0, 1])
    reason = {"Reason": "FetchFailed", "Block Manager Address": {"Executor ID": "1"}, "Map Index": 0}
    log.run(0, 0, [(0, "1", 0, 1000)], writes=0)
    log.run(1, 1000, [(0, "2", 1000, 1300, {"reason": reason})])
    log.run(0, 1500, [(0, "1", 1500, 1500 + rerun)], attempt=1, writes=0)
    log.run(1, 1500 + rerun, [(0, "2", 1500 + rerun, 2000 + rerun)], attempt=1)
    log.end(0, 2000 + rerun)
    result = replay(log).replayed
    assert [(stage.id, stage.attempt) for stage in result.stages] == [(0, 0), (1, 0), (0, 1), (1, 1)]
    assert result.makespan == (2000 + rerun) / 1000


def test_an_executor_whose_heartbeats_timed_out_holds_its_task_until_then(replay):
    log = Log()
    log.remove("1", 130_000, "Executor heartbeat timed out after 125000 ms")
    tasks = [(0, "1", 0, 130_000, LOST), (1, "2", 0, 20_000), (0, "2", 130_000, 150_000)]
    assert replay(one_stage(log, tasks, 2)).replayed.makespan == 150


def test_a_release_at_a_recorded_time_kills_no_task(replay):
    log = Log()
    log.remove("2", 1500, "Executor killed by driver.")
    scenario = replay(
        one_stage(log, [(0, "1", 0, 1000), (1, "2", 0, 1000), (2, "1", 1000, 2000), (3, "1", 2000, 3000)], 4)
    )
    assert scenario.replayed.outcomes() == {"Success": 4}
    assert [executor.removed is not None for executor in scenario.replayed.executors] == [False, True]


def test_an_idle_executor_that_dynamic_allocation_decommissioned_is_no_fault(tmp_path):
    dynamic = {"spark.dynamicAllocation.enabled": "true", "spark.dynamicAllocation.executorIdleTimeout": "5s"}
    log = Log(dynamic | {"spark.decommission.enabled": "true"})
    log.remove("2", 5100, "Executor decommission.")
    log.simple_job(0, at=0, until=9000)
    assert replay_log(log.save(tmp_path), simulate_allocation=True).scenario.faults == ()


def test_recorded_arrivals_stand_in_where_simulated_allocation_misses(tmp_path):
    # The manager would let this executor go in the pause, but the log shows that this vendor's did not.
    log = Log({"spark.dynamicAllocation.enabled": "true", "spark.dynamicAllocation.executorIdleTimeout": "5s"}, 1)
    log.simple_job(0, at=0, until=1000)
    log.simple_job(1, at=20_000, until=21_000)
    replayed = replay_log(log.save(tmp_path))
    assert (replayed.error, replayed.scenario.conf["spark.dynamicAllocation.enabled"]) == (0, "false")
    assert replay_log(log.save(tmp_path), simulate_allocation=True).error == 0.5  # a second's backlog timeout


def test_settings_are_brought_up_to_date(replay):
    given = {
        "spark.blacklist.enabled": "true",
        "spark.locality.wait": "500",
        "spark.speculation.multiplier": "REDACTED",
        "spark.network.timeout": "5s",
        "spark.sql.adaptive.enabled": "true",
    }
    replayed = replay(one_stage(Log(given, version="3.5.1"), [(0, "1", 0, 10)], 1))
    assert replayed.scenario.conf == {"spark.excludeOnFailure.enabled": "true", "spark.locality.wait": "500ms"}
    assert "spark.speculation.multiplier cannot be read" in replayed.notes[0]
    assert any("spark.network.timeout" in guess for guess in replayed.guesses)


def test_a_log_in_which_no_job_ends_is_replayed_as_far_as_it_goes(replay):
    log = Log()
    log.stage(0, 100)
    log.job(0, 0, [0])
    log.run(0, 0, [(0, "1", 0, 1000), (1, "2", 0, 2000), (2, "1", 1000, 1500)])
    replayed = replay(log)
    assert (replayed.recorded.makespan, replayed.replayed.makespan, len(replayed.replayed.tasks)) == (2, 2, 3)
    assert replayed.recorded.jobs[0].status == "stuck"


def test_a_log_with_no_job_is_refused(replay):
    with pytest.raises(LogError, match="log: there is nothing to replay, as it records no job"):
        replay(Log())


def test_a_log_whose_jobs_cannot_be_read_says_so(replay):
    log = one_stage(Log(), [(0, "1", 0, 10)], 1)
    for event in log.events:
        event["Job ID"] = "0"
        event.get("Task Info", {})["Index"] = "0"
    with pytest.raises(LogError, match=r"3 lines are left out, as .* the wrong type; the first is line 6"):
        replay(log)


def test_a_log_that_lacks_most_of_its_tasks_is_refused(replay):
    with pytest.raises(LogError, match="stage 0 had 1,000,000 tasks, and the log holds only 1"):
        replay(one_stage(Log(), [(0, "1", 0, 10)], 1_000_000))
