"""CC-1 to CC-27 of docs/rules.md: the situations that Spark's own DAGScheduler tests pin down."""

import pytest

from sparksim import messages as m
from tests.actors.dag.harness import Dag
from tests.actors.tasks.harness import Tasks


def test_cc_1_a_shuffle_reached_by_two_paths_is_one_stage():
    dag = Dag()
    p = dag.shuffle()
    q = dag.shuffle(2, p)
    r = dag.shuffle(2, p, q)
    dag.submit(dag.rdd(2, r))
    (start,) = dag.seen(m.SparkListenerJobStart)
    assert [(stage.stage_id, stage.shuffle_id, stage.parent_ids) for stage in start.stages] == [
        (0, p.shuffle_id, ()),
        (1, q.shuffle_id, (0,)),
        (2, r.shuffle_id, (0, 1)),
        (3, None, (2,)),
    ]


@pytest.mark.parametrize(("cached_on", "attempts"), [("AB", {"1.0": [0]}), ("A", {"0.0": [0, 1]})])
def test_cc_2_only_a_fully_cached_rdd_hides_its_shuffle(cached_on, attempts):
    dag = Dag()
    cached = dag.rdd(2, dag.shuffle(), cache=True)
    dag.cache(cached, cached_on)
    dag.submit(dag.rdd(2, cached), partitions=[0])
    assert dag.attempts == attempts


def test_cc_3_a_job_over_no_partitions_succeeds_at_once():
    dag = Dag()
    dag.submit(dag.rdd(2, dag.shuffle()), partitions=[])
    assert (dag.outcomes, dag.attempts) == ({0: "succeeded"}, {})
    assert [type(event) for event in dag.seen(m.ListenerEvent)] == [m.SparkListenerJobStart, m.SparkListenerJobEnd]
    assert dag.seen(m.SparkListenerJobStart)[0].stages == ()


def test_cc_4_a_reducer_prefers_hosts_with_a_fifth_of_its_input():
    dag = Dag()
    dag.submit(dag.rdd(1, dag.shuffle(4, output=[10, 20, 30, 40])))
    dag.complete("0.0", "ABCD")
    assert dag.preferred_hosts("1.0") == [["B", "C", "D"]]


def test_cc_5_a_narrow_parents_preference_beats_the_shuffles():
    dag = Dag()
    dag.submit(dag.rdd(1, dag.shuffle(1, output=100), dag.rdd(1, locations=[(m.TaskLocation("B"),)])))
    dag.complete("0.0", "A")
    assert dag.preferred_hosts("1.0") == [["B"]]


def test_cc_6_a_fetch_failure_reruns_only_what_is_missing():
    dag = Dag()
    dag.map_then_reduce()
    dag.succeed("1.0", 0)
    dag.fail_fetch("1.0", 1, "A")
    dag.wait(0.199999)
    assert list(dag.attempts) == ["0.0", "1.0"]
    dag.wait(0.000001)
    assert dag.attempts == {"0.0": [0, 1], "1.0": [0, 1], "0.1": [0]}
    dag.complete("0.1")
    assert dag.attempts["1.1"] == [1]
    dag.complete("1.1")
    assert dag.outcomes == {0: "succeeded"}


def test_cc_7_two_fetch_failures_of_one_attempt_count_once():
    dag = Dag("stage.maxConsecutiveAttempts=2")
    dag.map_then_reduce()
    dag.fail_fetch("1.0", 0, "A", 0)
    dag.fail_fetch("1.0", 1, "B", 1)
    dag.wait(10)
    assert sum(event.failure_reason is not None for event in dag.seen(m.SparkListenerStageCompleted)) == 1
    assert (dag.outcomes, dag.attempts) == ({}, {"0.0": [0, 1], "1.0": [0, 1], "0.1": [0, 1]})


def fail_stage_1_three_times(dag):
    for attempt in range(3):
        dag.fail_fetch(f"1.{attempt}", 0, "A")
        dag.wait(0.2)
        dag.complete(f"0.{attempt + 1}", "A")


def test_cc_8_the_fourth_failed_attempt_in_a_row_fails_the_job():
    dag = Dag()
    dag.map_then_reduce()
    fail_stage_1_three_times(dag)
    assert dag.outcomes == {}
    dag.fail_fetch("1.3", 0, "A")
    assert dag.outcomes == {0: "failed"}


def test_cc_9_a_success_wipes_a_stages_failed_attempts():
    dag = Dag()
    dag.submit(dag.rdd(1, dag.shuffle(2, dag.shuffle())))
    dag.complete("0.0", "AB")
    fail_stage_1_three_times(dag)
    dag.complete("1.3", "CC")
    dag.fail_fetch("2.0", 0, "C", shuffle_id=1)
    dag.wait(0.2)
    dag.fail_fetch("1.4", 0, "A")
    dag.wait(0.2)
    for attempt in ("0.4", "1.5", "2.1"):
        dag.complete(attempt)
    assert dag.outcomes == {0: "succeeded"}


def test_cc_10_a_late_fetch_failure_does_not_restart_the_running_map_stage():
    dag = Dag()
    dag.map_then_reduce()
    dag.fail_fetch("1.0", 0, "A", 0)
    dag.wait(0.2)
    dag.fail_fetch("1.0", 1, "B", 1)
    dag.wait(10)
    assert list(dag.attempts) == ["0.0", "1.0", "0.1"]
    dag.complete("0.1")
    assert dag.attempts["0.2"] == [1]


def test_cc_11_a_fetch_failure_of_a_superseded_attempt_is_ignored():
    dag = Dag()
    dag.map_then_reduce()
    dag.fail_fetch("1.0", 0, "A", 0)
    dag.wait(0.2)
    dag.complete("0.1")
    epoch = dag.epoch
    dag.fail_fetch("1.0", 1, "B", 1)
    dag.wait(10)
    assert (list(dag.attempts), dag.outputs(), dag.epoch) == (["0.0", "1.0", "0.1", "1.1"], ["C", "B"], epoch)


def test_cc_12_a_success_from_a_lost_executor_is_dropped():
    dag = Dag()
    dag.submit(dag.rdd(2, dag.shuffle()))
    dag.lose("A")
    dag.complete("0.0", "AB")
    assert (dag.outputs(), dag.attempts) == ([None, "B"], {"0.0": [0, 1], "0.1": [0]})


@pytest.mark.parametrize(
    ("service", "worker", "left"),
    [("true", None, "A"), ("true", "A", None), ("false", None, None), ("false", "A", None)],
)
def test_cc_13_output_survives_only_an_executor_loss_with_a_shuffle_service(service, worker, left):
    dag = Dag(f"shuffle.service.enabled={service}")
    dag.map_then_reduce()
    dag.lose("A", worker_host=worker)
    assert dag.outputs() == [left, "B"]


def test_cc_14_a_fetch_failure_after_the_loss_removes_all_the_executors_outputs():
    dag = Dag("shuffle.service.enabled=true")
    dag.submit(dag.rdd(2, dag.shuffle(3)))
    dag.complete("0.0", "AAB")
    dag.lose("A")
    assert dag.outputs() == ["A", "A", "B"]
    dag.fail_fetch("1.0", 0, "A")
    assert dag.outputs() == [None, None, "B"]


def test_cc_15_a_skipped_stage_first_runs_as_attempt_1():
    dag = Dag()
    shuffle = dag.map_then_reduce()
    dag.complete("1.0")
    dag.submit(dag.rdd(2, shuffle))
    dag.fail_fetch("3.0", 0, "A")
    dag.wait(0.2)
    dag.complete("2.1")
    assert dag.attempts == {"0.0": [0, 1], "1.0": [0, 1], "3.0": [0, 1], "2.1": [0], "3.1": [0, 1]}


def test_cc_16_resubmitted_tasks_keep_the_attempt_open():
    dag = Dag()
    dag.submit(dag.rdd(1, dag.shuffle(3)))
    for partition in (0, 1):
        dag.succeed("0.0", partition, "A")
    for partition in (0, 1):
        dag.end("0.0", partition, m.Resubmitted(), "A")
    dag.lose("A")
    for partition in (2, 0, 1):
        assert list(dag.attempts) == ["0.0"]
        dag.succeed("0.0", partition, "B")
    assert [message.task_set.stage_id for message in dag.task_scheduler.got(m.SubmitTasks)] == [0, 1]


def test_cc_17_an_aborted_shared_stage_fails_every_job_that_needs_it():
    dag = Dag()
    p, q = dag.shuffle(), dag.shuffle()
    dag.submit(dag.rdd(2, p))
    dag.submit(dag.rdd(2, p, q))
    assert list(dag.attempts) == ["0.0", "2.0"]
    dag.post(m.TaskSetFailed(stage_id=0, stage_attempt=0, reason="it threw"))
    assert dag.outcomes == {0: "failed", 1: "failed"}
    assert dag.killed_stages == [0, 2]


def test_cc_18_a_shared_stage_outlives_the_job_that_started_it():
    dag = Dag()
    chain = dag.shuffle(2, dag.shuffle())
    dag.submit(dag.rdd(2, chain), pool="first")
    dag.submit(dag.rdd(2, chain), pool="second")
    dag.post(m.JobCancelled(job_id=0))
    assert (dag.outcomes, dag.killed_stages) == ({0: "cancelled"}, [])
    dag.complete("0.0")
    owners = {name: (task_set.priority, task_set.properties.pool) for name, task_set in dag.task_sets.items()}
    assert owners == {"0.0": (0, "first"), "1.0": (1, "second")}


def test_cc_19_the_last_result_ends_the_job_and_the_map_stage_that_was_rerunning():
    dag = Dag()
    dag.map_then_reduce()
    dag.succeed("1.0", 0)
    dag.fail_fetch("1.0", 1, "A")
    dag.wait(0.2)
    dag.succeed("1.0", 1)
    assert (dag.outcomes, dag.killed_stages) == ({0: "succeeded"}, [0, 1])
    cancelled = dag.seen(m.SparkListenerStageCompleted)[-1]
    assert (cancelled.stage.stage_id, cancelled.stage.attempt, bool(cancelled.failure_reason)) == (0, 1, True)


def test_cc_20_a_stragglers_dropped_output_costs_one_more_attempt():
    dag = Dag()
    dag.submit(dag.rdd(1, dag.shuffle(2, dag.shuffle())))
    dag.complete("0.0", "AB")
    dag.fail_fetch("1.0", 0, "A")
    dag.wait(0.2)
    dag.complete("0.1", "B")
    assert dag.attempts["1.1"] == [0, 1]
    dag.succeed("1.0", 1, "A")
    dag.succeed("1.1", 0, "B")
    assert (dag.outputs(1), dag.attempts["1.2"]) == (["B", None], [1])


@pytest.mark.parametrize(("version", "killed"), [("4.3", [0, 1]), ("3.5", [0])])
def test_cc_21_cancelling_reaches_the_stragglers_of_a_waiting_stage(version, killed):
    dag = Dag(version=version)
    dag.map_then_reduce()
    dag.fail_fetch("1.0", 0, "A")
    dag.wait(0.2)
    dag.post(m.JobCancelled(job_id=0))
    assert dag.killed_stages == killed


def test_cc_22_a_barrier_map_stage_reruns_whole():
    dag = Dag()
    dag.submit(dag.rdd(2, dag.shuffle(barrier=True)))
    dag.succeed("0.0", 0)
    dag.end("0.0", 1, m.TaskKilled())
    dag.wait(0.2)
    assert dag.attempts == {"0.0": [0, 1], "0.1": [0, 1]}


def test_cc_22_a_barrier_result_stage_fails_its_job():
    dag = Dag()
    dag.submit(dag.rdd(barrier=True))
    dag.succeed("0.0", 0)
    dag.end("0.0", 1, m.TaskKilled())
    dag.wait(10)
    assert (dag.outcomes, list(dag.attempts)) == ({0: "failed"}, ["0.0"])


@pytest.mark.parametrize("version", ["4.3", "3.5"])
@pytest.mark.parametrize(("indeterminate", "outcomes"), [(True, {0: "failed"}), (False, {})])
def test_cc_23_results_cannot_be_rolled_back(version, indeterminate, outcomes):
    # That a checkpoint makes an RDD determinate is tested with the scenario's keys.
    dag = Dag(version=version)
    dag.map_then_reduce(indeterminate=indeterminate)
    dag.succeed("1.0", 0)
    dag.fail_fetch("1.0", 1, "A")
    assert dag.outcomes == outcomes


@pytest.mark.parametrize("version", ["4.3", "3.5"])
def test_cc_24_a_straggler_fed_by_old_indeterminate_output_is_ignored(version):
    dag = Dag(version=version)
    dag.submit(dag.rdd(2, dag.shuffle(2, dag.shuffle(indeterminate=True))))
    dag.complete("0.0", "AB")
    dag.fail_fetch("1.0", 0, "A")
    dag.wait(0.2)
    dag.complete("0.1")
    assert dag.attempts["0.1"] == dag.attempts["1.1"] == [0, 1]
    dag.succeed("1.0", 1, "B")
    dag.succeed("1.1", 0)
    assert (dag.outputs(1), list(dag.attempts)[-1]) == (["C", None], "1.1")
    assert dag.task_scheduler.got(m.NotifyPartitionCompletion) == []
    dag.succeed("1.1", 1)
    assert list(dag.attempts)[-1] == "2.0"


@pytest.mark.parametrize("map_job_first", [True, False])
def test_cc_25_a_map_stage_job_and_a_reduce_job_share_the_stage(map_job_first):
    dag = Dag()
    shuffle = dag.shuffle()
    for what in [shuffle, dag.rdd(2, shuffle)][:: 1 if map_job_first else -1]:
        dag.submit(what)
    dag.complete("0.0")
    assert (dag.outcomes, list(dag.attempts)) == ({0 if map_job_first else 1: "succeeded"}, ["0.0", "1.0"])


def test_cc_26_the_total_limit_also_counts_attempts_that_ended_with_output_lost():
    dag = Dag("stage.maxAttempts=2", "stage.maxConsecutiveAttempts=2")
    dag.submit(dag.rdd(2, dag.shuffle()))
    dag.lose("A")
    dag.complete("0.0", "AC")
    dag.lose("B")
    dag.complete("0.1", "B")
    assert (dag.outcomes, list(dag.attempts)) == ({0: "failed"}, ["0.0", "0.1"])


def test_cc_27_a_zombies_success_spares_the_live_attempt_that_task():
    dag = Dag()
    dag.map_then_reduce()
    dag.fail_fetch("1.0", 0, "A")
    dag.wait(0.2)
    dag.complete("0.1")
    dag.succeed("1.0", 1)
    (notice,) = dag.task_scheduler.got(m.NotifyPartitionCompletion)

    tasks = Tasks()
    tasks.post(m.SubmitTasks(task_set=dag.task_sets["1.1"]))
    tasks.post(notice)
    assert [task.partition for task in tasks.round(A=2)] == [0]
