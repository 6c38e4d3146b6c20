"""How adaptive execution merges small reduce partitions: Spark's ShufflePartitionsUtil."""

import math
from collections.abc import Sequence

from sparksim.policies import settings
from sparksim.policies.conf import SparkConf


def coalesce(sizes: Sequence[int], conf: SparkConf, parallelism: int) -> list[range]:
    """Cuts the partitions into runs of neighbours, each of about the target size."""
    smallest = conf[settings.MIN_PARTITION_SIZE]
    fewest = parallelism if conf[settings.PARALLELISM_FIRST] else 1
    target = max(min(math.ceil(sum(sizes) / fewest), conf[settings.ADVISORY_PARTITION_SIZE]), smallest)
    runs: list[range] = []
    start = size = previous = 0
    for partition, added in enumerate(sizes):
        if partition > start and size + added > target:
            if size >= smallest:
                runs.append(range(start, partition))
                start, previous, size = partition, size, 0
            elif 0 < previous < added:  # too small to stand alone: it joins its smaller neighbour
                runs[-1] = range(runs[-1].start, partition)
                start, previous, size = partition, previous + size, 0
        size += added
    if size < smallest and previous > 0:
        runs[-1] = range(runs[-1].start, len(sizes))
    else:
        runs.append(range(start, len(sizes)))
    return runs
