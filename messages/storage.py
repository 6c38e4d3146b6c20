"""Calls to the driver's records: map outputs, cached blocks and commits."""

from sparksim.messages.base import Message, Request
from sparksim.messages.lineage import Locations, RDDRef, ShuffleRef
from sparksim.messages.tasks import LaunchTask, MapStatus

# MapOutputTracker


class RegisterShuffle(Message):
    shuffle: ShuffleRef


class RegisterMapOutput(Request[bool]):
    """The reply says whether it differs from an earlier output of the same partition."""

    task: LaunchTask
    # None if it lies where the task ran, and nothing more is known of it.
    status: MapStatus | None


class GetEpoch(Request[int]):
    pass


class IncrementEpoch(Message):
    pass


class IsShuffleAvailable(Request[bool]):
    shuffle_id: int


class FindMissingPartitions(Request[tuple[int, ...]]):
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


class MoveMapOutputs(Request[list[tuple[int, int, str]]]):
    """A decommissioning executor has copied its outputs to peers, which take them in turn (DEC-2).

    The reply has the shuffle, the map index and the new executor of each output.
    """

    executor_id: str
    peers: tuple[MapStatus, ...]


class GetMapOutputLocation(Request[MapStatus | None]):
    """The reply is the MapStatus, if the registered output is the one that this task wrote."""

    shuffle_id: int
    map_index: int
    task_id: int


class GetPreferredLocationsForShuffle(Request[tuple[Locations, ...]]):
    """The reply has the preferred locations of each partition of the reader, or is empty (PREF-3)."""

    reader: RDDRef


class MapOutputStatuses(Message):
    shuffle_id: int
    statuses: tuple[MapStatus | None, ...]
    complete: bool
    # The lowest map index on each executor that holds any.
    sources: dict[str, int]


class GetMapOutputStatuses(Request[MapOutputStatuses]):
    shuffle_id: int


# BlockManagerMaster


class BlockManagerHeartbeat(Request[bool]):
    """A false reply means that the executor must register again."""

    executor_id: str


class UpdateBlockInfo(Request[bool]):
    """An executor has cached a partition. A false reply tells it to register again."""

    executor_id: str
    rdd_id: int
    partition: int


class BlockDropped(Message):
    """An executor no longer holds a cached partition."""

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


class GetCacheLocations(Request[dict[int, Locations]]):
    """The reply maps each cached partition to its locations."""

    rdd_id: int


class GetBlockLocations(Request[Locations]):
    rdd_id: int
    partition: int


# OutputCommitCoordinator. It also takes the CompletionEvent of a task that did not succeed.


class StageStart(Message):
    stage_id: int


class StageEnd(Message):
    stage_id: int


class AskPermissionToCommitOutput(Request[bool]):
    task_id: int
    stage_id: int
    stage_attempt: int
    partition: int
    attempt: int
