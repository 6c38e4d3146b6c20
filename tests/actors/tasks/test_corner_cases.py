"""CC-28 to CC-40 of docs/rules.md: the situations that Spark's own task scheduler tests pin down."""

import pytest

from sparksim import messages as m
from tests.actors.tasks.harness import Tasks, executor, host

EAGER_SPECULATION = "speculation=true", "speculation.quantile=0", "speculation.multiplier=1"


def test_cc_28_a_level_with_nothing_left_is_not_waited_for():
    tasks = Tasks()
    tasks.round(A=0, B=0)
    tasks.submit([host("A"), host("B"), executor("A"), executor("B")])
    launches = [tasks.offer(executor_id) for executor_id in "ABAB"]
    assert [task.index for task in launches] == [2, 3, 0, 1]
    assert [task.locality.name for task in launches] == ["PROCESS_LOCAL"] * 2 + ["NODE_LOCAL"] * 2


def test_cc_29_a_preferred_executor_counts_only_once_it_is_there():
    tasks = Tasks()
    tasks.submit([executor("A"), executor("A")])
    assert tasks.offer("B").locality is m.TaskLocality.ANY
    tasks.round(A=0)
    assert tasks.offer("C") is None
    assert tasks.offer("A").locality is m.TaskLocality.PROCESS_LOCAL


def test_cc_30_the_fourth_failure_aborts():
    tasks = Tasks()
    tasks.submit(1)
    for attempt in range(4):
        assert not tasks.aborted
        task = tasks.offer("A")
        assert task.attempt == attempt
        tasks.fail(task)
    assert tasks.aborted
    assert tasks.offer("A") is None


@pytest.mark.parametrize("running", [True, False])
@pytest.mark.parametrize("blamed", [True, False])
def test_cc_31_a_loss_counts_only_if_the_task_ran_and_the_application_is_blamed(running, blamed):
    tasks = Tasks("task.maxFailures=1")
    tasks.submit(1)
    assert tasks.offer("A") if running else tasks.round(A=1)
    tasks.lose("A", m.ExecutorExited(caused_by_app=blamed))
    assert tasks.ends == [(0, "ExecutorLostFailure")]
    assert tasks.aborted == (running and blamed)


def slow_task_on_a(size):
    """Task 0 runs on A and has been marked. Task 1 has succeeded on C, and any others have not started."""
    tasks = Tasks(*EAGER_SPECULATION)
    tasks.submit(size)
    slow, quick = tasks.offer("A"), tasks.offer("C")
    tasks.wait(1)
    tasks.succeed(quick)
    tasks.wait(0.1)
    assert tasks.marked == [0]
    return tasks, slow


def test_cc_32_of_two_copies_that_both_finish_the_second_counts_as_killed():
    tasks, original = slow_task_on_a(2)
    copy = tasks.offer("B")
    tasks.succeed(copy)
    tasks.succeed(original)
    assert tasks.ends[1:] == [(copy.task_id, "Success"), (original.task_id, "TaskKilled")]
    assert [(kill.task_id, kill.interrupt) for kill in tasks.backend.got(m.KillTask)] == [(original.task_id, True)]


@pytest.mark.parametrize("lost", "AB")
def test_cc_33_only_the_winners_executor_takes_the_output_with_it(lost):
    tasks, original = slow_task_on_a(3)
    assert tasks.offer("C").index == 2
    copy = tasks.offer("B")
    tasks.succeed(copy)
    tasks.fail(original, m.TaskKilled())
    tasks.lose(lost)
    assert tasks.ends[3:] == ([(copy.task_id, "Resubmitted")] if lost == "B" else [])
    assert (tasks.offer("D") is not None) == (lost == "B")


def test_cc_34_one_copy_and_never_on_the_same_host():
    tasks, _ = slow_task_on_a(2)
    assert tasks.offer("A") is None
    assert tasks.offer("A2") is None
    assert tasks.offer("B").speculative
    tasks.wait(60)
    assert tasks.offer("C") is None


@pytest.mark.parametrize(("size", "marked"), [(1, [0]), (2, [0, 1]), (3, [])])
def test_cc_35_the_duration_threshold_is_for_sets_that_fit_one_executor(size, marked):
    tasks = Tasks("speculation=true", "speculation.task.duration.threshold=60s", "executor.cores=4", "task.cpus=2")
    tasks.submit(size)
    assert len(tasks.round(A=4, B=4)) == size
    tasks.wait(60)
    assert tasks.marked == []
    tasks.wait(0.1)
    assert tasks.marked == marked


def test_cc_36_a_success_restarts_the_count_of_failures():
    tasks = Tasks()
    tasks.submit(2)
    for _ in range(3):
        tasks.fail(tasks.offer("A"))
    tasks.succeed(tasks.offer("B"))
    tasks.lose("B")
    rerun = tasks.offer("A")
    tasks.fail(rerun)
    assert (rerun.index, tasks.aborted) == (0, False)


def test_cc_37_an_offer_too_small_for_a_task_gets_none():
    tasks = Tasks("task.cpus=2")
    tasks.submit(2)
    assert [task.executor_id for task in tasks.round(A=2, B=1)] == ["A"]


@pytest.mark.parametrize("rejected", [True, False])
def test_cc_38_a_partial_round_resets_the_wait_only_if_no_offer_was_rejected(rejected):
    tasks = Tasks()
    tasks.round(A=0, B=0)
    tasks.submit([host("A")] * 3)
    if rejected:
        assert tasks.offer("B") is None
    tasks.wait(3)
    assert tasks.offer("A").locality is m.TaskLocality.NODE_LOCAL
    assert (tasks.offer("B") is not None) == rejected


def test_cc_39_a_task_is_relaunched_only_once_the_reason_for_the_loss_is_known():
    tasks = Tasks()
    tasks.submit(1)
    tasks.offer("A")
    tasks.lose("A", m.LossReasonPending())
    assert (tasks.offer("B"), tasks.ends) == (None, [])
    tasks.lose("A")
    assert tasks.offer("B").attempt == 1
    assert len(tasks.dag.got(m.ExecutorLost)) == 1


@pytest.mark.parametrize("replaced", [True, False])
def test_cc_40_a_task_with_nowhere_to_run_aborts_at_the_deadline(replaced):
    tasks = Tasks("excludeOnFailure.enabled=true")
    tasks.submit(1)
    tasks.fail(tasks.offer("A"))
    assert tasks.offer("A") is None
    assert [kill.executor_ids for kill in tasks.backend.got(m.KillExecutors)] == [("A",)]
    tasks.wait(119.999)
    assert not tasks.aborted
    if replaced:
        assert tasks.offer("B").attempt == 1
    tasks.wait(0.001)
    assert tasks.aborted != replaced


@pytest.mark.parametrize("reason_comes_later", [False, True])
def test_a_set_that_refused_a_round_takes_the_same_offers_once_its_host_is_lost(reason_comes_later):
    tasks = Tasks()
    tasks.env.bus.unsubscribe(tasks.events.append)  # or each refusal would be repeated, to be reported
    tasks.round(a1=0, b1=0)
    same_offers = m.ResourceOffers(offers=(m.WorkerOffer(executor_id="b1", host="b", cores=1),), full=True)
    tasks.submit([host("a")])
    if reason_comes_later:
        tasks.lose("a1", m.LossReasonPending())  # the task sets hear nothing yet (TSM-13)
    assert tasks.post(same_offers) == tasks.post(same_offers) == []
    tasks.lose("a1")
    assert [task.executor_id for task in tasks.post(same_offers)] == ["b1"]  # with no wait left to serve (LOC-7)
