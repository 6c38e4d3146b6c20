import pytest

from sparksim import InputError, Simulation, explain
from sparksim import messages as m
from sparksim.analysis.history import History
from tests.workbench.analysis.runs import observed


def why(name, **options):
    return explain(name, advice=False, **options).why


def says(lines, *parts):
    """One line has all the parts."""
    assert any(all(part in line for part in parts) for line in lines), "\n".join(lines)


def test_a_task_that_waited_for_locality():
    lines = why("delay-scheduling").task(2)
    says(lines, "It waited 3s: 3s locality wait.")
    says(lines, "TaskScheduler:", "declined free slots on executor 2", "until 3s", "NODE_LOCAL", "spark.locality.wait")


def test_a_task_that_did_not_wait_names_the_stage_that_it_followed():
    lines = why("rides").task(3)
    says(lines, "DAGScheduler: submitted its stage at 2s, when stage 0.0 finished.")
    says(lines, "It did not wait for a slot.")


@pytest.mark.parametrize(
    ("name", "job", "reason"),
    [
        ("concurrent-fifo", "small", "FIFO serves earlier jobs first"),
        ("fair-still-queues", "query", "Both jobs are in team, whose own mode is FIFO"),
        ("pool-cannot-preempt", "alert", "never takes a slot back from a running task"),
        ("barrier-never-starts", "train", "DAGScheduler: a barrier stage needs 8 slots at once"),
        ("bad-host", "count", "back to the executor where they had just failed, as exclusion is off"),
    ],
)
def test_a_job_that_was_held_up(name, job, reason):
    says(why(name).job(job), reason)


def test_a_retry_names_the_failure_before_it():
    run = observed({"work": {"partitions": 1, "time": 5}}, faults=[{"fail_task": "work", "after": 2}])
    says(run.why.task(1), "TaskScheduler: queued it again at 2s, as task 0 ended with ExceptionFailure")


def test_a_task_that_waited_for_dynamic_allocation():
    run = observed(
        {"work": {"partitions": 1}},
        executors=0,
        cluster={"on_demand": {"startup": 30}},
        conf={"spark.dynamicAllocation.enabled": True},
    )
    says(run.why.task(0), "ExecutorAllocationManager:", "asked for 1 executor at 1s", "came at 31s")


def test_a_silent_executor_is_noticed_by_the_heartbeat_receiver():
    run = observed({"work": {"partitions": 2, "time": 5}}, executors=2, faults=[{"silence_executor": "1", "at": 1}])
    says(run.highlights, "HeartbeatReceiver:", "stopped answering at 1s", "spark.network.timeout")


def test_a_stage_that_ran_again_and_what_it_cost():
    answers = why("executor-lost-reduce")
    says(answers.stage(0), "MapOutputTracker: dropped 2 outputs of stage 0 at 2.5s, as executor 1 was lost (crashed).")
    says(answers.stage(0), "computed 2 partitions again", "4s of task time and 2s on the critical path")
    says(
        answers.stage("1.1"),
        "DAGScheduler: ran stage 1 again for 8 tasks, 2.2s after attempt 1.0 failed",
        "FetchFailed",
    )
    assert answers.stage("events") == answers.stage(0)


def test_a_skipped_stage():
    says(why("skipped-stage").stage(2), "DAGScheduler: skipped it", "already written its shuffle output")


def test_a_stage_that_was_never_reached():
    says(why("task-abort").stage(1), "DAGScheduler: never submitted it, as job 0 ended (failed)")


ON = {"spark.speculation": True, "spark.speculation.efficiency.enabled": False}


@pytest.mark.parametrize(
    ("times", "sections", "reason"),
    [
        ([1, 1, 1, 9], {}, "speculation is off (spark.speculation)"),
        ([1, 1, 1, 9], {"cluster": {"master": "local[4]", "executors": None, "cores": None}}, "local mode"),
        ([9], {"conf": ON}, "a stage of one task"),
        ([1, 1, 1, 2], {"conf": ON}, "within the threshold of 3s (spark.speculation.multiplier)"),
        ([1, 1, 9, 9], {"conf": ON}, "3 of the 4 tasks must succeed before any is compared, and only 2 did"),
        ([1, 1, 1, 9], {"conf": ON | {"spark.speculation.interval": "60s"}}, "before the next check, one every 60s"),
        ([1, 1, 1, 9], {"conf": ON, "executors": 1, "cores": 4}, "the only free slots were on its own host"),
        ([1, 1, 1, 9], {"conf": ON}, "but the original finished first"),
    ],
)
def test_the_condition_that_kept_speculation_from_helping(times, sections, reason):
    run = observed({"work": {"partitions": len(times), "time": times}}, **{"executors": 4} | sections)
    says(run.why.task(next(t.id for t in run.result.tasks if t.partition == len(times) - 1)), "TaskScheduler:", reason)


def test_a_copy_that_merely_came_too_late_is_not_put_down_to_skew():
    run = observed(
        {"work": {"partitions": 4, "time": 2}},
        executors=4,
        faults=[{"slow_task": "work", "partition": 3, "time": 7.1}],
        conf={"spark.speculation": True},
    )
    says(run.why.task(3), "at 6.1s, but the original finished first, 1s later.")


def test_the_cluster_is_called_full_only_for_as_long_as_it_was():
    run = observed({"work": {"partitions": 2, "time": [8, 10]}}, cores=2)
    says(run.highlights, "From 0s to 10s, while task 1 ran, the cluster was full for 8s.")


def test_barrier_tasks_are_not_speculated():
    run = observed({"work": {"partitions": 3, "time": [1, 1, 9], "barrier": True}}, executors=4, conf=ON)
    says(run.why.stage(0), "tasks of a barrier stage are never speculated")


def test_an_executor_that_was_turned_down():
    # In each of five jobs, the last of seven waves starts after 2.4s.
    lines = why("one-executor").executor(2)
    says(lines, "It ran 0 tasks.")
    says(lines, "TaskScheduler:", "declined its free slots for 12s", "spark.locality.wait")
    says(lines, "TaskScheduler:", "2s", "no task was waiting")
    says(lines, "dynamic allocation is off")


def test_an_executor_is_not_said_to_lack_work_while_tasks_wait():
    run = observed(
        {"work": {"partitions": 2}},
        executors=2,
        jobs=[{"rdd": "work", "at": 2}],
        faults=[{"delay": "backend", "at": 1, "by": 20}],
    )
    says(run.why.executor(1), "SchedulerBackend: had yet to offer its free slots for 19s")
    assert "no task was waiting" not in " ".join(run.why.executor(1))


def test_an_executor_that_was_partly_idle():
    lines = observed({"work": {"partitions": 2, "time": [3, 10]}}, cores=2).why.executor(1)
    says(lines, "TaskScheduler: left some of its slots free for 7s, as no task was waiting.")


def test_a_refusal_ends_when_the_stage_starts_its_last_task():
    rdds = {"long": {"partitions": 1, "time": 30}, "gang": {"partitions": 4, "time": 2, "barrier": True}}
    run = observed(rdds, executors=2, cores=2, jobs=[{"rdd": "long"}, {"rdd": "gang", "at": 1}])
    for executor in 1, 2:
        says(run.why.executor(executor), "declined its free slots for 29s")


def test_an_executor_that_came_too_late():
    run = observed({"work": {"partitions": 1}}, executors=[{}, {"joins": 100}])
    assert run.why.executor(2) == ["Executor 2 on host-2 joined at 100s, after the last job's end."]


def test_a_deadline_for_locality_that_kept_moving_is_not_quoted():
    run = observed({"work": {"partitions": 5, "time": 2, "locations": "host-1"}}, executors=2)
    says(run.why.task(4), "holding out for a NODE_LOCAL slot")


def test_a_wait_behind_launches_that_failed_says_so():
    run = observed({"work": {"partitions": 2, "time": 5}}, faults=[{"kill_executor": "1", "at": 3}])
    says(run.highlights, "launches that then failed held slots")


@pytest.mark.parametrize(("most", "named"), [(2, True), (50, False)])
def test_a_wait_at_the_most_executors_allowed_names_the_limit(most, named):
    run = observed(
        {"work": {"partitions": 8, "time": 10}},
        executors=0,
        cluster={"on_demand": {"startup": 1}},
        conf={"spark.dynamicAllocation.enabled": True, "spark.dynamicAllocation.maxExecutors": most},
    )
    assert ("spark.dynamicAllocation.maxExecutors" in " ".join(run.why.task(7))) is named


def test_a_cancelled_job_is_said_to_be_so_once():
    run = observed({"work": {"partitions": 1, "time": 9}}, faults=[{"cancel_job": "work", "at": 7}])
    assert run.why.job(0)[0] == "Job 0 (work) was submitted at 0s, and was cancelled at 7s."


def test_an_executor_that_is_kept_for_its_shuffle_output():
    run = explain("idle-executors", advice=False)
    unused = next(e.id for e in run.result.executors if e.id != run.result.tasks[-1].executor)
    says(run.why.executor(unused), "ExecutorAllocationManager: kept it for 601s", "shuffleTracking.timeout")


def test_an_executor_that_was_released():
    lines = why("idle-executors", conf={"spark.dynamicAllocation.shuffleTracking.timeout": "60s"}).executor(1)
    says(lines, "ExecutorAllocationManager: released it", "75s")


def test_the_time_that_a_released_executor_takes_to_go_is_not_time_kept():
    # It is idle from 1s and released 10s later. A standalone master reports it gone 5s after that.
    run = observed(
        {"work": {"partitions": 2, "time": [1, 30]}},
        executors=2,
        cluster={"master": "standalone"},
        conf={"spark.dynamicAllocation.enabled": True, "spark.dynamicAllocation.executorIdleTimeout": "10s"},
    )
    lines = run.why.executor(next(task.executor for task in run.result.tasks if task.partition == 0))
    says(lines, "kept it for 10s while idle", "executorIdleTimeout")
    says(lines, "released it at 11s")


def test_an_executor_that_was_excluded_or_lost():
    says(why("bad-host", conf={"spark.excludeOnFailure.enabled": True}).executor(3), "spark.excludeOnFailure")
    says(why("executor-lost-map").executor(1), "SchedulerBackend: removed it at 3s (crashed).")


@pytest.mark.parametrize(
    ("kind", "which", "message"),
    [
        ("task", 6, "no task 6; its ids go from 0 to 5"),
        ("stage", "1.7", "no stage attempt '1.7'"),
        ("stage", "faers", "did you mean 'fares'"),
        ("executor", "3", "no executor '3'"),
        ("job", "colect", "did you mean 'collect'"),
    ],
)
def test_asking_about_what_is_not_there(kind, which, message):
    with pytest.raises(InputError, match=message):
        getattr(why("rides"), kind)(which)


def test_decisions_are_built_only_for_a_history_and_it_changes_nothing():
    plain, watched = Simulation("speculation"), Simulation("speculation")
    History(watched)
    costly = {m.OfferDeclined, m.SpeculationReviewed, m.TaskLaunched, m.TaskSettled, m.ExecutorKept}
    assert costly <= watched.env.bus.wanted.keys()
    assert costly.isdisjoint(plain.env.bus.wanted)
    assert plain.run() == watched.run()


def test_a_skipped_stage_names_the_stage_and_job_that_wrote_its_input():
    rdds = {"map": {"partitions": 4}, "reduce": {"shuffle": "map", "partitions": 4}}
    jobs = [{"name": "first", "rdd": "reduce"}, {"name": "second", "rdd": "reduce", "after": "first", "delay": 2}]
    says(observed(rdds, jobs=jobs).why.stage(2), "as stage 0 of job 0 (first) had already written")


def test_a_lost_host_is_named():
    run = observed(
        {"map": {"partitions": 8, "time": 10}, "reduce": {"shuffle": "map", "partitions": 4, "planning": 2}},
        executors=[{"count": 4, "host": "h1"}, {"count": 4, "host": "h2"}],
        faults=[{"kill_host": "h1", "at": 11}],
    )
    says(run.highlights, "The host h1 was lost with its executors at 11s (executors 1, 2, 3 and 4)")
    assert not any("h2" in line for line in run.highlights)
