"""Executors coming and going: what the backend, the executors and the cluster manager tell each other."""

from math import inf
from typing import Literal

from pydantic import Field

from sparksim.messages.base import Message, Request
from sparksim.messages.reasons import ExecutorLossReason


class ExecutorSpec(Message):
    """An executor as the cluster manager starts it."""

    executor_id: str
    host: str
    cores: int = Field(gt=0)
    slowdown: float = Field(default=1.0, gt=0, lt=inf)
    # From its registration until it can take tasks.
    warmup: int = 0
    # The id of the resource profile that it is started for. 0 is the default.
    profile: int = 0


class RegisterExecutor(Message):
    executor_id: str
    host: str
    cores: int
    profile: int = 0


class RegisteredExecutor(Message):
    pass


class RegisterExecutorFailed(Message):
    reason: str


class LaunchedExecutor(Message):
    """From an executor that has started up: its cores can now be offered (BE-2)."""

    executor_id: str


class AdmitExecutor(Request[bool]):
    """Asks the TaskScheduler whether an executor may register from this host (BE-2)."""

    host: str


class ReviveOffers(Message):
    """Asks the backend to offer the free cores of all its executors to the TaskScheduler (BE-4)."""


class RepeatOffers(Message):
    """Has the backend offer these executors again, so that a placement policy can go on with its round."""

    executor_ids: tuple[str, ...]
    full: bool


class RemoveExecutor(Message):
    executor_id: str
    reason: ExecutorLossReason


class DisableExecutor(Message):
    """The connection broke and the reason is yet to come (BE-8)."""

    executor_id: str


class RemoveWorker(Message):
    """A standalone worker has gone, and its host's shuffle service with it (LOSS-2)."""

    host: str


class StopExecutor(Message):
    pass


class KillExecutors(Request[tuple[str, ...]]):
    """To the backend, which replies with the ids that it will kill and passes those on to the cluster manager."""

    executor_ids: tuple[str, ...]
    force: bool = False
    count_failures: bool = False


class KillExecutorsOnHost(Message):
    host: str


class DecommissionExecutorsOnHost(Message):
    host: str


class DecommissionExecutors(Request[tuple[str, ...]]):
    """To the backend, which replies with the ids that were active."""

    executor_ids: tuple[str, ...]
    # Set if the whole worker is going.
    worker_host: str | None = None


class ExecutorsDecommissioned(Message):
    """The backend tells the TaskScheduler that these executors will get no more tasks (DEC-1)."""

    executor_ids: tuple[str, ...]
    worker_host: str | None = None


class DecommissionExecutor(Message):
    """Tells an executor to finish its tasks, move its blocks and exit (DEC-2)."""


class DecommissionState(Message):
    start_time: int
    worker_host: str | None = None


class GetDecommissionState(Request[DecommissionState | None]):
    """Asks the TaskScheduler whether this executor is, or lately was, being decommissioned."""

    executor_id: str


class GetMaxConcurrentTasks(Request[int]):
    """To the backend. The reply is the number of slots on active executors (BAR-2)."""

    profile: int = 0


class RequestExecutors(Message):
    """How many executors of one resource profile the application wants."""

    total: int
    profile: int = 0


class Heartbeat(Message):
    executor_id: str


class ReregisterBlockManager(Message):
    """The answer to a heartbeat from an executor whose cached blocks the driver has forgotten (EXE-6)."""


class ExpireDeadHosts(Message):
    """The periodic check for executors whose heartbeats have stopped (BE-9)."""


class UpdateAllocation(Message):
    """The periodic check of dynamic allocation (DYN-2)."""


# Heartbeats that can change nothing are not sent. These two say when they start to matter.


class WatchHeartbeats(Message):
    """From an executor whose heartbeats may stop arriving: when the last one did. None ends the watch."""

    executor_id: str
    last_seen: int | None


class SendNextHeartbeat(Message):
    """To an executor: send the next heartbeat, as the driver will ask for its cached blocks in return."""


# What happens in the physical cluster. The cluster manager receives these.


class StartExecutor(Message):
    spec: ExecutorSpec


class CrashExecutor(Message):
    executor_id: str
    out_of_memory: bool = False


class PreemptExecutor(Message):
    executor_id: str


class SilenceExecutor(Message):
    executor_id: str


class CrashHost(Message):
    host: str


class DrainExecutor(Message):
    """The cluster manager gives notice that it will take this executor."""

    executor_id: str


class DrainHost(Message):
    host: str


class SpoilTasks(Message):
    """From now on something goes wrong in some launches of the tasks that compute an RDD, or of all tasks."""

    kind: Literal["fail", "fetch", "slow", "memory"]
    rdd: str | None = None
    partitions: frozenset[int] | None = None
    host: str | None = None
    executor_id: str | None = None
    task_id: int | None = None
    # Which of a partition's launches, counted from 1. None is all of them.
    runs: frozenset[int] | None = frozenset({1})
    # Launches are counted from the first fault on that partition of this RDD, and not from this one.
    from_start: bool = False
    # The odds that it strikes each of those launches, and what that is drawn from.
    chance: float = 1
    seed: int = 0
    # When it throws, or how long it takes.
    time: int | None = None
    # A slow task's time is only a lower bound.
    at_least: bool = False
    fatal: bool = False
    # Which output cannot be fetched, and of which RDD if the task reads several.
    map_index: int = 0
    source: str | None = None


class ExecutorStopped(Message):
    """From an executor that ended by itself or on the driver's word."""

    executor_id: str
    description: str


class FetchTaskResult(Request[bool]):
    """A result thread reads a large result from an executor (EXE-5). The reply says whether it could."""

    executor_id: str
