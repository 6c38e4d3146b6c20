"""Rollbacks, barrier retries, limits and epochs, beyond the corner cases."""

import pytest

from sparksim import messages as m
from sparksim.actors import SimulationError
from tests.actors.dag.harness import Dag


def two_readers_of_indeterminate_output(*settings):
    """Map stages 1 and 2 both read stage 0, and are running. Stage 2 has one output."""
    dag = Dag(*settings)
    source = dag.shuffle(indeterminate=True)
    dag.submit(dag.rdd(2, dag.shuffle(2, source), dag.shuffle(2, source)))
    dag.complete("0.0", "AB")
    dag.succeed("2.0", 0)
    return dag


def test_det_4_a_running_reader_is_killed_and_starts_again():
    dag = two_readers_of_indeterminate_output()
    dag.fail_fetch("1.0", 0, "A")
    assert (dag.killed_stages, dag.outputs(0), dag.outputs(2)) == ([2], [None, None], [None, None])
    dag.wait(0.2)
    dag.complete("0.1")
    assert (dag.attempts["1.1"], dag.attempts["2.1"]) == ([0, 1], [0, 1])


def test_det_3_a_lost_executor_rolls_back_too_once_the_stage_is_needed_again():
    dag = Dag()
    source = dag.shuffle(indeterminate=True)
    dag.submit(dag.rdd(2, source, dag.shuffle()))
    dag.complete("0.0", "AB")
    dag.lose("A")
    dag.complete("1.0")
    assert dag.attempts["0.1"] == [0, 1]


@pytest.mark.parametrize(("version", "outcomes"), [("4.3", {0: "failed"}), ("3.5", {})])
def test_det_5_a_result_computed_from_the_old_output_fails_the_job(version, outcomes):
    dag = Dag(version=version)
    dag.map_then_reduce(indeterminate=True)
    dag.fail_fetch("1.0", 0, "A")
    assert dag.outcomes == {}
    dag.succeed("1.0", 1)
    assert dag.outcomes == outcomes


def test_det_7_spark_3_5_aborts_as_the_stage_starts_again_if_a_result_has_come_meanwhile():
    dag = Dag(version="3.5")
    dag.map_then_reduce(indeterminate=True)
    dag.fail_fetch("1.0", 0, "A")
    dag.succeed("1.0", 1)
    dag.wait(0.2)
    assert dag.outcomes == {0: "failed"}
    assert "0.1" not in dag.attempts


@pytest.mark.parametrize("changes", [True, False])
def test_det_6_readers_are_rolled_back_only_if_the_checksum_differs(changes):
    dag = Dag()
    dag.submit(dag.rdd(2, dag.shuffle(2, dag.shuffle(checksum=True))))
    dag.complete("0.0", "AB")
    dag.succeed("1.0", 0)
    dag.fail_fetch("1.0", 1, "A")
    dag.wait(0.2)
    status = m.MapStatus(executor_id="C", host="C", version=99 if changes else None)
    dag.end("0.1", 0, m.Success(), result=m.TaskResult(map_status=status))
    assert dag.attempts["1.1"] == ([0, 1] if changes else [1])


def test_a_fetch_failure_from_a_barrier_stage_reruns_all_of_it():
    dag = Dag()
    dag.map_then_reduce(barrier=True)
    dag.fail_fetch("1.0", 0, "A")
    assert dag.outputs() == [None, None]


def test_a_fetch_failure_in_a_barrier_result_stage_fails_the_job():
    dag = Dag()
    dag.submit(dag.rdd(2, dag.shuffle(), barrier=True))
    dag.complete("0.0", "AB")
    dag.fail_fetch("1.0", 0, "A")
    dag.wait(1)
    assert (dag.outcomes, list(dag.attempts)) == ({0: "failed"}, ["0.0", "1.0"])


def test_a_barrier_stage_has_four_attempts_and_late_failures_cost_none():
    dag = Dag()
    dag.submit(dag.rdd(2, dag.shuffle(barrier=True)))
    for attempt in range(4):
        assert dag.outcomes == {}
        dag.end(f"0.{attempt}", 0, m.ExceptionFailure())
        dag.wait(0.2)
        dag.end(f"0.{attempt}", 1, m.TaskKilled())
        dag.wait(0.2)
    assert (dag.outcomes, len(dag.attempts)) == ({0: "failed"}, 4)


@pytest.mark.parametrize(("version", "at_once"), [("4.3", {0: "failed"}), ("3.5", {})])
def test_fet_5_spark_3_5_meets_the_total_limit_only_on_resubmission(version, at_once):
    dag = Dag("stage.maxAttempts=2", "stage.maxConsecutiveAttempts=2", version=version)
    dag.submit(dag.rdd(2, dag.shuffle(2, dag.shuffle())))
    dag.complete("0.0", "AB")
    dag.lose("D")
    dag.complete("1.0", "CD")
    dag.fail_fetch("1.1", 1, "A")
    assert dag.outcomes == at_once
    dag.wait(0.2)
    assert dag.outcomes == {0: "failed"}


def test_epo_1_every_unregistering_raises_the_epoch_even_if_nothing_goes():
    dag = Dag()
    dag.map_then_reduce()
    epochs = [dag.epoch]
    for happening in (
        lambda: dag.lose("C"),
        lambda: dag.fail_fetch("1.0", 0, "A"),
        lambda: dag.fail_fetch("1.0", 1, None, -1),
    ):
        happening()
        epochs.append(dag.epoch)
    assert epochs == [1, 2, 4, 4]


def test_epo_3_a_new_executor_of_the_same_id_starts_with_a_clean_record():
    dag = Dag()
    dag.submit(dag.rdd(2, dag.shuffle()))
    dag.lose("A")
    dag.post(m.ExecutorAdded(executor_id="A", host="A"))
    dag.complete("0.0", "AB")
    assert dag.outputs() == ["A", "B"]


def test_dag_22_a_map_stage_job_on_a_finished_shuffle_ends_once_and_runs_nothing():
    dag = Dag()
    dag.submit(dag.map_then_reduce())
    assert [event.job_id for event in dag.seen(m.SparkListenerJobEnd)] == [1]
    assert list(dag.attempts) == ["0.0", "1.0"]


def test_a_callers_mistake_uses_no_job_id():
    dag = Dag()
    with pytest.raises(SimulationError, match="partitions 0 to 1"):
        dag.submit(dag.rdd(2), partitions=[2])
    with pytest.raises(SimulationError, match="no partitions"):
        dag.submit(dag.shuffle(0))
    dag.submit(dag.rdd(0))
    assert dag.outcomes == {0: "succeeded"}
