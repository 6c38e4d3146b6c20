"""What a job asks for: RDDs, their dependencies, and the action at the end.

Messages carry these by reference. They compare by identity and never recurse, as a lineage can be thousands deep.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Annotated, Any, NamedTuple

from pydantic import GetPydanticSchema
from pydantic_core.core_schema import is_instance_schema

from sparksim.support.forking import shared

PerPartition = int | Sequence[int]


def of_partition(value: PerPartition, partition: int) -> int:
    return value if isinstance(value, int) else value[partition]


@shared
class TaskLocation(NamedTuple):
    """Where a task would like to run (PREF-2)."""

    host: str
    executor_id: str | None = None
    hdfs_cached: bool = False


Locations = tuple[TaskLocation, ...]


class DeterministicLevel(IntEnum):
    DETERMINATE = 0
    UNORDERED = 1
    INDETERMINATE = 2


@shared
@dataclass(frozen=True, eq=False, slots=True)
class NarrowDependency:
    """Partition `offset + p` reads the parent's partition `p`. Only a union has offsets."""

    rdd: "RDDNode"
    offset: int = 0


@shared
@dataclass(frozen=True, eq=False, slots=True)
class ShuffleDependency:
    """Every partition reads a part of each of the parent's partitions."""

    shuffle_id: int
    rdd: "RDDNode"
    # SQL shuffles detect changed output by checksum instead of assuming it (DET-6).
    checksum: bool = False
    # For real rows: splits one map partition into a bucket per reducer.
    write: Callable[[Iterable[Any]], Sequence[Sequence[Any]]] | None = None


Dependency = NarrowDependency | ShuffleDependency


@shared
@dataclass(eq=False, repr=False, slots=True)
class RDDNode:
    """A partitioned data set, and what computing a partition of it costs."""

    id: int
    name: str
    partitions: int
    dependencies: tuple[Dependency, ...] = ()
    time: PerPartition = 0
    # If only a partition's first launch takes `time`: what a later one takes, given the partition and its number.
    relaunch_time: Callable[[int, int], int] | None = None
    locations: Sequence[Locations] = ()
    cache: bool = False
    # Bytes of memory that a cached partition takes, and whether one that loses its place there is kept on disk.
    block_size: int = 0
    cache_on_disk: bool = False
    # The names of the cached RDDs that give up their memory when a stage that ends in this RDD starts.
    frees: frozenset[str] = frozenset()
    # A label for the `fresh` copy of the lineage that it belongs to, the same under any schedule. Copies share names.
    copy: str = ""
    barrier: bool = False
    indeterminate: bool = False
    order_sensitive: bool = False
    # Bytes that each partition writes when it is shuffled.
    output: PerPartition = 0
    # On a shuffle reader: each partition's fraction of those bytes. Empty means equal parts.
    shares: Sequence[float] = ()
    # What a task adds when it reads this RDD's data from another host.
    remote_read: int = 0
    records: PerPartition = 0
    # The driver's time to prepare a stage that ends in this RDD, before it submits the tasks.
    planning: int = 0
    # What an executor spends, once, before any task of a stage that ends in this RDD can start its work.
    setup: int = 0
    # What a task adds in an executor's second wave of that stage, its third, and so on. A wave is a task for each core.
    warmup: Sequence[int] = ()
    # The name of the resource profile that it asks for.
    profile: str | None = None
    # For real rows: takes the partition and, for each dependency that feeds it, that dependency's rows.
    compute: Callable[[int, Sequence[Iterator[Any]]], Iterable[Any]] | None = None

    in_barrier_stage: bool = field(init=False)
    level: DeterministicLevel = field(init=False)

    def __post_init__(self) -> None:
        self.in_barrier_stage = self.barrier or any(parent.in_barrier_stage for parent in self.narrow_parents())
        # A shuffle loses the order of rows, so what depends on that order can differ in a rerun (DET-1).
        level = DeterministicLevel.DETERMINATE
        for dependency in self.dependencies:
            level = max(level, dependency.rdd.level)
            if isinstance(dependency, ShuffleDependency):
                level = max(level, DeterministicLevel.UNORDERED)
        if self.indeterminate or (self.order_sensitive and level is DeterministicLevel.UNORDERED):
            level = DeterministicLevel.INDETERMINATE
        self.level = level

    def __repr__(self) -> str:
        return f"RDD({self.name!r})"

    def narrow_parents(self) -> list["RDDNode"]:
        return [dependency.rdd for dependency in self.dependencies if isinstance(dependency, NarrowDependency)]

    def shuffles(self) -> list[ShuffleDependency]:
        return [dependency for dependency in self.dependencies if isinstance(dependency, ShuffleDependency)]

    def parent_partitions(self, partition: int) -> list[tuple["RDDNode", int]]:
        """The partitions that this one reads over narrow dependencies."""
        return [
            (dependency.rdd, partition - dependency.offset)
            for dependency in self.dependencies
            if isinstance(dependency, NarrowDependency)
            and 0 <= partition - dependency.offset < dependency.rdd.partitions
        ]

    def share(self, partition: int) -> float:
        return self.shares[partition] if self.shares else 1 / self.partitions

    def stage_rdds(self, stop_at: Callable[["RDDNode"], bool] | None = None) -> Iterator["RDDNode"]:
        """This RDD and all that it reaches over narrow dependencies (DAG-1), without those where the walk stops."""
        seen = {self}
        stack = [self]
        while stack:
            rdd = stack.pop()
            if stop_at is None or not stop_at(rdd):
                yield rdd
                for parent in rdd.narrow_parents():
                    if parent not in seen:
                        seen.add(parent)
                        stack.append(parent)

    def stage_shuffles(self, stop_at: Callable[["RDDNode"], bool] | None = None) -> list[ShuffleDependency]:
        """The shuffles that feed this RDD's stage, in ascending id (DAG-3)."""
        found = {shuffle.shuffle_id: shuffle for rdd in self.stage_rdds(stop_at) for shuffle in rdd.shuffles()}
        return [found[shuffle_id] for shuffle_id in sorted(found)]


@shared
@dataclass(frozen=True, eq=False, slots=True)
class Action:
    """What each result task does with its partition."""

    function: Callable[[Iterator[Any]], Any] | None = None
    # Writes through a commit protocol, and so asks the coordinator first (COM-4).
    commit: bool = False
    commit_time: int = 0
    result_size: int = 0


@shared
@dataclass(frozen=True, eq=False, slots=True)
class TaskBinary:
    """The work that a stage attempt ships to executors. The TaskScheduler never opens it."""

    rdd: RDDNode
    output: ShuffleDependency | Action
    job_id: int = 0  # of the job that owns the attempt


# As fields of a message these are checked by type alone, since checking their contents would walk the lineage.
# Pydantic's InstanceOf would build a schema of those contents all the same, which slows start-up.
BY_TYPE = GetPydanticSchema(lambda kind, _: is_instance_schema(kind))
RDDRef = Annotated[RDDNode, BY_TYPE]
ShuffleRef = Annotated[ShuffleDependency, BY_TYPE]
ActionRef = Annotated[Action, BY_TYPE]
TaskBinaryRef = Annotated[TaskBinary, BY_TYPE]
