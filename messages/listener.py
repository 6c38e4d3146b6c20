"""The events that Spark posts on its listener bus."""

from sparksim.messages.base import ListenerEvent, Message
from sparksim.messages.dag import JobStatus
from sparksim.messages.lineage import RDDRef
from sparksim.messages.reasons import ExecutorLossReason, TaskEndReason
from sparksim.messages.tasks import JobProperties, LaunchTask


class StageInfo(Message):
    stage_id: int
    attempt: int
    rdd: RDDRef
    tasks: int
    parent_ids: tuple[int, ...]
    # The shuffle that it writes. A result stage has none.
    shuffle_id: int | None
    profile: int = 0


class SparkListenerJobStart(ListenerEvent):
    job_id: int
    # Every stage of the job, needed or not, in ascending id.
    stages: tuple[StageInfo, ...]
    properties: JobProperties


class SparkListenerJobEnd(ListenerEvent):
    job_id: int
    status: JobStatus
    error: str | None = None


class SparkListenerStageSubmitted(ListenerEvent):
    stage: StageInfo
    partitions: tuple[int, ...]
    # The job that owns this attempt (DAG-9).
    job_id: int
    properties: JobProperties


class SparkListenerStageCompleted(ListenerEvent):
    stage: StageInfo
    failure_reason: str | None = None


class SparkListenerTaskStart(ListenerEvent):
    task: LaunchTask


class SparkListenerTaskEnd(ListenerEvent):
    task: LaunchTask
    reason: TaskEndReason
    finish_time: int


class SparkListenerSpeculativeTaskSubmitted(ListenerEvent):
    stage_id: int
    stage_attempt: int
    index: int
    partition: int


class SparkListenerUnschedulableTaskSetAdded(ListenerEvent):
    stage_id: int
    stage_attempt: int


class SparkListenerUnschedulableTaskSetRemoved(ListenerEvent):
    stage_id: int
    stage_attempt: int


class SparkListenerExecutorAdded(ListenerEvent):
    executor_id: str
    host: str
    cores: int
    profile: int = 0


class SparkListenerExecutorRemoved(ListenerEvent):
    """The driver has removed an executor, which it can announce twice (BE-6)."""

    executor_id: str
    reason: ExecutorLossReason


class SparkListenerBlockUpdated(ListenerEvent):
    """The driver has learnt of a cached partition."""

    executor_id: str
    rdd_id: int
    partition: int


class SparkListenerExecutorExcludedForStage(ListenerEvent):
    executor_id: str
    stage_id: int
    stage_attempt: int


class SparkListenerNodeExcludedForStage(ListenerEvent):
    host: str
    stage_id: int
    stage_attempt: int


class SparkListenerExecutorExcluded(ListenerEvent):
    executor_id: str


class SparkListenerNodeExcluded(ListenerEvent):
    host: str


class SparkListenerExecutorUnexcluded(ListenerEvent):
    executor_id: str


class SparkListenerNodeUnexcluded(ListenerEvent):
    host: str
