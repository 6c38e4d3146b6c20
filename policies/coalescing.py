"""How adaptive execution merges small reduce partitions: Spark's ShufflePartitionsUtil."""

import math
from collections.abc import Collection, Sequence

from sparksim.policies import settings
from sparksim.policies.conf import SparkConf


def target_size(total: int, conf: SparkConf, parallelism: int) -> int:
    """The advisory size, or less if that would leave cores without a task."""
    fewest = parallelism if conf[settings.PARALLELISM_FIRST] else 1
    return max(
        min(math.ceil(total / fewest), conf[settings.ADVISORY_PARTITION_SIZE]), conf[settings.MIN_PARTITION_SIZE]
    )


def coalesce(sizes: Sequence[int], conf: SparkConf, parallelism: int, apart: Collection[int] = ()) -> list[range]:
    """Cuts the partitions into runs of neighbours, each of about the target size. Those `apart` stay alone."""
    target, smallest = target_size(sum(sizes), conf, parallelism), conf[settings.MIN_PARTITION_SIZE]
    runs: list[range] = []
    start = 0
    for stop in [*sorted(apart), len(sizes)]:
        runs += _runs(sizes, range(start, stop), target, smallest)
        runs += [range(stop, stop + 1)] * (stop < len(sizes))
        start = stop + 1
    return runs or [range(len(sizes))]


def _runs(sizes: Sequence[int], partitions: range, target: int, smallest: int) -> list[range]:
    """A run that holds nothing gets no task."""
    runs: list[range] = []
    start, size, previous = partitions.start, 0, 0
    for partition in partitions:
        added = sizes[partition]
        if partition > start and size + added > target:
            if size >= smallest:
                runs += [range(start, partition)] * (size > 0)
                start, previous, size = partition, size, 0
            elif 0 < previous < added:  # too small to stand alone: it joins its smaller neighbour
                runs[-1] = range(runs[-1].start, partition)
                start, previous, size = partition, previous + size, 0
        size += added
    if size < smallest and previous > 0:
        runs[-1] = range(runs[-1].start, partitions.stop)
    elif size:
        runs.append(range(start, partitions.stop))
    return runs
