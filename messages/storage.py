"""Calls to the driver's records: map outputs, cached blocks and commits."""

from sparksim.messages.base import Message
from sparksim.messages.lineage import RDDRef, ShuffleRef
from sparksim.messages.tasks import MapStatus

# MapOutputTracker. It also takes a map task's CompletionEvent, to register the output, and replies
# whether that output differs from an earlier one of the same partition.


class RegisterShuffle(Message):
    shuffle: ShuffleRef


class GetEpoch(Message):
    pass


class IncrementEpoch(Message):
    pass


class IsShuffleAvailable(Message):
    shuffle_id: int


class FindMissingPartitions(Message):
    shuffle_id: int


class UnregisterMapOutput(Message):
    """Forgets one output, provided that it is still registered on that executor."""

    shuffle_id: int
    map_index: int
    executor_id: str | None


class UnregisterAllMapOutput(Message):
    shuffle_id: int


class RemoveOutputsOnExecutor(Message):
    executor_id: str


class RemoveOutputsOnHost(Message):
    host: str


class MoveMapOutputs(Message):
    """A decommissioning executor has copied its outputs to peers, which take them in turn (DEC-2)."""

    executor_id: str
    peers: tuple[MapStatus, ...]


class GetMapOutputLocation(Message):
    """The reply is the MapStatus, if the registered output is the one that this task wrote."""

    shuffle_id: int
    map_index: int
    task_id: int


class GetPreferredLocationsForShuffle(Message):
    """The reply has the preferred locations of each partition of the reader, or is empty (PREF-3)."""

    reader: RDDRef


class GetMapOutputStatuses(Message):
    """The reply is MapOutputStatuses."""

    shuffle_id: int


class MapOutputStatuses(Message):
    shuffle_id: int
    statuses: tuple[MapStatus | None, ...]
    complete: bool
    # The lowest map index on each executor that holds any.
    sources: dict[str, int]


# BlockManagerMaster. It also takes a Heartbeat, and replies whether it knows the executor.


class UpdateBlockInfo(Message):
    """An executor has cached a partition. A false reply tells it to register again."""

    executor_id: str
    rdd_id: int
    partition: int


class RegisterBlockManager(Message):
    executor_id: str
    host: str
    # (RDD id, partition) of all that it holds.
    blocks: tuple[tuple[int, int], ...] = ()


class RemoveBlockManager(Message):
    executor_id: str


class GetCacheLocations(Message):
    """The reply maps each cached partition to its locations."""

    rdd_id: int


class GetBlockLocations(Message):
    rdd_id: int
    partition: int


# OutputCommitCoordinator. It also takes the CompletionEvent of a task that did not succeed.


class StageStart(Message):
    stage_id: int


class StageEnd(Message):
    stage_id: int


class AskPermissionToCommitOutput(Message):
    task_id: int
    stage_id: int
    stage_attempt: int
    partition: int
    attempt: int
