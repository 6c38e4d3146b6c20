"""Decisions that Spark makes but does not log, by the component that makes them."""

from typing import Literal

from sparksim.messages.base import DecisionEvent
from sparksim.messages.dag import JobStatus
from sparksim.messages.reasons import FetchFailed, TaskEndReason
from sparksim.messages.storage import MapOutputStatuses
from sparksim.messages.tasks import JobProperties, LaunchTask, TaskLocality, TaskSet

# SparkContext


class JobRequested(DecisionEvent):
    """The caller has submitted a job. The DAGScheduler has not seen it yet."""

    job_id: int
    properties: JobProperties


# DAGScheduler


class JobRefused(DecisionEvent):
    """A job ended before its JobStart (DAG-7)."""

    job_id: int
    status: JobStatus
    error: str


class BarrierCheckFailed(DecisionEvent):
    job_id: int
    tasks: int
    slots: int


class StageWaiting(DecisionEvent):
    stage_id: int
    missing_parents: tuple[int, ...]


class ResultAccepted(DecisionEvent):
    job_id: int
    task: LaunchTask


class MapOutputDropped(DecisionEvent):
    """A map task succeeded and its output was not registered (DAG-18, DET-5)."""

    task: LaunchTask
    cause: Literal["stale_epoch", "rolled_back"]


class PartitionPendingAgain(DecisionEvent):
    """This task was reported Resubmitted, so its stage waits for the partition once more (DAG-21)."""

    task: LaunchTask


class FetchFailureHandled(DecisionEvent):
    """Posted after all that the failure caused. It is ignored if its attempt is not the latest (FET-1)."""

    task: LaunchTask
    reason: FetchFailed
    ignored: bool


class ExecutorBlamed(DecisionEvent):
    """Its map successes of this epoch or earlier no longer count (EPO-4)."""

    executor_id: str
    epoch: int


class StageRolledBack(DecisionEvent):
    """Attempts up to this one read data that has since changed (DET-4)."""

    stage_id: int
    stage_attempt: int


# MapOutputTracker


class MapOutputRegistered(DecisionEvent):
    shuffle_id: int
    task: LaunchTask


UnregisterCause = Literal["fetch_failed", "executor", "host", "whole_shuffle"]


class MapOutputsUnregistered(DecisionEvent):
    shuffle_id: int
    map_indexes: tuple[int, ...]
    cause: UnregisterCause
    # The executor or host that held them.
    source: str | None


class MapOutputMoved(DecisionEvent):
    shuffle_id: int
    map_index: int
    executor_id: str
    host: str


# TaskScheduler


class TaskSetEvent(DecisionEvent):
    stage_id: int
    stage_attempt: int


class TaskSetAdded(DecisionEvent):
    task_set: TaskSet
    epoch: int


ZombieCause = Literal["all_done", "superseded", "fetch_failed", "barrier_failed", "aborted", "killed"]


class TaskSetZombie(TaskSetEvent):
    cause: ZombieCause


class TaskLaunched(DecisionEvent):
    """Posted at the launch itself. SparkListenerTaskStart waits for the DAG event loop."""

    task: LaunchTask


class TaskSettled(DecisionEvent):
    """The task set has taken in a copy's end. SparkListenerTaskEnd waits for the DAG event loop."""

    task: LaunchTask
    reason: TaskEndReason


class TaskRequeued(TaskSetEvent):
    index: int
    partition: int


class PartitionCompleted(TaskSetEvent):
    """The live task set has learnt that an older attempt finished this partition (TSM-12)."""

    partition: int


DeclineCause = Literal["locality_wait", "excluded", "same_host", "barrier_slots", "barrier_partial"]


class OfferDeclined(TaskSetEvent):
    """A task waited and a slot was free. An unchanged refusal is not repeated at each periodic round."""

    executor_id: str
    cause: DeclineCause
    allowed: TaskLocality
    # When the locality wait runs out.
    until: int | None


class TaskSetHeldOut(TaskSetEvent):
    """In one turn, a task set left slots free while it waited for locality. It sums up that turn's OfferDeclined.

    It need not be repeated for the same offers before `until`.
    """

    cause: Literal["locality_wait", "barrier_partial"]
    allowed: TaskLocality
    until: int


SpeculationVerdict = Literal[
    "marked", "disabled", "barrier", "zombie", "single_task", "below_quantile", "below_threshold", "late"
]


class SpeculationReviewed(DecisionEvent):
    """As a first copy ends: whether it was marked for a second and, if not, which condition failed.

    `late` means that all held, but no check came in time.
    """

    task: LaunchTask
    verdict: SpeculationVerdict
    succeeded: int
    needed: int
    threshold: int | None


# Executors and the cluster


class ShuffleRead(DecisionEvent):
    task: LaunchTask
    outputs: MapOutputStatuses


class ExecutorDied(DecisionEvent):
    """What really happened to an executor, whenever the driver may hear of it."""

    executor_id: str
    description: str


class PodsCreated(DecisionEvent):
    """One batch, on Kubernetes (POD-1). `pending` counts these pods too."""

    count: int
    pending: int


class ExecutorDeactivated(DecisionEvent):
    """The backend no longer offers it (BE-1)."""

    executor_id: str
    cause: Literal["killed", "disconnected", "decommissioning"]


class CommitDecided(DecisionEvent):
    task_id: int
    stage_id: int
    stage_attempt: int
    partition: int
    granted: bool


# ExecutorAllocationManager


class ExecutorTargetChanged(DecisionEvent):
    target: int
    needed: int
    profile: int = 0


KeepCause = Literal["idle_timeout", "cached_blocks", "shuffle_output", "active_shuffle", "minimum", "target"]


class ExecutorKept(DecisionEvent):
    """Why an idle executor is not released, and until when if that is known."""

    executor_id: str
    cause: KeepCause
    until: int | None
