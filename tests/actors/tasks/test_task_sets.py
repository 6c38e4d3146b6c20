"""The TaskScheduler alone, beyond the corner cases."""

import pytest

from sparksim import messages as m
from sparksim.actors.runtime.address import TASK_SCHEDULER
from tests.actors.tasks.harness import Tasks, host

LEGACY = "locality.wait.legacyResetOnTaskLaunch=true"


@pytest.mark.parametrize(("settings", "spreads"), [((), True), ((LEGACY,), False)])
def test_loc_6_under_the_legacy_rule_local_launches_keep_other_hosts_idle(settings, spreads):
    tasks = Tasks(*settings)
    tasks.round(A=0, B=0)
    tasks.submit([host("A")] * 9)
    for _ in range(2):
        assert tasks.offer("B") is None
        assert tasks.offer("A")
        tasks.wait(2)
    assert (tasks.offer("B") is not None) == spreads


@pytest.mark.parametrize(("settings", "launched"), [((), 0), ((LEGACY,), 2)])
def test_bar_4_a_barrier_set_that_is_half_local_launches_whole_or_not_at_all(settings, launched):
    tasks = Tasks(*settings)
    tasks.submit([host("A")] * 2, barrier=True)
    assert len(tasks.round(A=1, B=1)) == launched
    tasks.wait(3)
    assert len(tasks.round(A=1, B=1)) == 2 - launched


def test_tsm_1_a_new_attempt_stops_the_old_one_from_launching():
    tasks = Tasks()
    tasks.submit(2)
    tasks.submit(1, stage_attempt=1)
    assert [task.stage_attempt for task in tasks.round(A=3)] == [1]


def test_tsm_8_a_result_overtaken_by_its_executors_loss_is_ignored():
    tasks = Tasks()
    tasks.submit(1)
    task = tasks.offer("A")
    tasks.env.inbox(TASK_SCHEDULER).stall(m.SECOND)
    tasks.succeed(task)
    tasks.lose("A")
    tasks.wait(1)
    assert tasks.ends == [(0, "ExecutorLostFailure")]
    assert tasks.offer("B").attempt == 1


def test_tsm_11_a_zombie_reports_failures_but_does_not_count_or_retry_them():
    tasks = Tasks("task.maxFailures=1")
    tasks.submit(3)
    first, second = tasks.offer("A"), tasks.offer("B")
    tasks.fail(first, m.FetchFailed(shuffle_id=0))
    tasks.fail(second)
    assert (tasks.ends, tasks.aborted, tasks.offer("A")) == ([(0, "FetchFailed"), (1, "ExceptionFailure")], False, None)


def test_exc_6_with_no_idle_executor_to_replace_the_set_aborts_at_once():
    tasks = Tasks("excludeOnFailure.enabled=true")
    tasks.submit(2)
    first, _ = tasks.offer("A"), tasks.offer("A")
    tasks.fail(first)
    assert (tasks.offer("A"), tasks.aborted) == (None, True)
