"""Each of the four actors alone."""

import pykka
import pytest

from sparksim import Harness, SimulationError
from sparksim import messages as m
from sparksim.actors import DAGScheduler, ExecutorBackend, SchedulerBackend, TaskScheduler
from sparksim.policies import OrderingPolicy


def launch(task_set=None, partition=0):
    fields = dict.fromkeys(["task_id", "stage_attempt", "attempt", "launch_time", "epoch"], 0)
    return m.LaunchTask(
        **fields,
        stage_id=task_set.stage_id if task_set else 0,
        binary=task_set and task_set.binary,
        index=partition,
        partition=partition,
        executor_id="1",
        host="h",
        locality=m.TaskLocality.ANY,
        speculative=False,
    )


def test_the_dag_scheduler_submits_a_stage_once_its_parent_is_done():
    reducers = m.RDDNode(1, "reducers", 3, (m.ShuffleDependency(0, m.RDDNode(0, "mappers", 1)),))
    with Harness(DAGScheduler) as harness:
        harness.tell(m.JobSubmitted(job_id=0, properties=m.JobProperties(), rdd=reducers, partitions=(0, 1, 2)))
        (first,) = harness.take(m.SubmitTasks)
        harness.tell(m.CompletionEvent(task=launch(first.task_set), reason=m.Success()))
        (second,) = harness.take(m.SubmitTasks)
    assert (first.task_set.partitions, second.task_set.partitions) == ((0,), (0, 1, 2))
    assert sum(isinstance(event, m.SparkListenerStageSubmitted) for event in harness.events) == 2


def test_the_task_scheduler_uses_the_settings_and_policies_it_is_given():
    class LastStage(OrderingPolicy):
        def key(self, task_set):
            return -task_set.task_set.stage_id

    with Harness(TaskScheduler, conf={"spark.task.cpus": 2}, ordering=LastStage) as harness:
        for stage in (0, 1):
            harness.tell(m.SubmitTasks(task_set=m.TaskSet(stage_id=stage, partitions=(0, 1, 2))))
        tasks = harness.ask(m.ResourceOffers(offers=(m.WorkerOffer(executor_id="1", host="h", cores=5),)))
        assert [(task.stage_id, task.partition) for task in tasks] == [(1, 0), (1, 1)]
        assert [sent.to for sent in harness.sent if isinstance(sent.message, m.ReviveOffers)] == [
            "SchedulerBackend"
        ] * 2


def test_the_backend_sends_an_executor_what_the_stub_scheduler_answers():
    replies = {m.ResourceOffers: lambda round_: [launch()] if round_.offers[0].cores == 4 else []}
    with Harness(SchedulerBackend, replies=replies) as harness:
        harness.tell(m.RegisterExecutor(executor_id="1", host="h", cores=4))
        harness.tell(m.LaunchedExecutor(executor_id="1"))
        assert harness.sent[-1] == (0, "ExecutorBackend[1]", launch())
        harness.tell(m.ReviveOffers())
        assert [round_.offers[0].cores for round_ in harness.take(m.ResourceOffers)] == [4, 3]


def test_an_executor_runs_a_task_for_its_time():
    binary = m.TaskBinary(m.RDDNode(0, "work", 1, time=2 * m.SECOND), m.Action())
    with Harness(ExecutorBackend, m.ExecutorSpec(executor_id="1", host="h", cores=1, slowdown=3)) as harness:
        assert len(harness.take(m.RegisterExecutor)) == 1
        harness.tell(launch(m.TaskSet(stage_id=0, partitions=(0,), binary=binary)))
        harness.advance_by(10)
        assert [(sent.time, sent.message.state) for sent in harness.sent] == [(0, "RUNNING"), (6, "FINISHED")]


def test_misuse_of_a_harness():
    with Harness(TaskScheduler) as harness, pytest.raises(SimulationError, match="no handler for JobCancelled"):
        harness.tell(m.JobCancelled(job_id=0))
    with pytest.raises(SimulationError, match="closed"):
        harness.advance_by(1)
    assert harness.ref not in pykka.ActorRegistry.get_all()
