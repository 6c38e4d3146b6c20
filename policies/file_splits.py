"""How a query's files are cut and packed into partitions: Spark's FilePartition."""

from collections.abc import Sequence

from sparksim.policies import settings
from sparksim.policies.conf import SparkConf


def split_size(files: Sequence[int], conf: SparkConf, parallelism: int) -> int:
    """The most bytes that a partition takes. It aims at one partition for each core."""
    open_cost = conf[settings.OPEN_COST]
    for_each = (sum(files) + open_cost * len(files)) // (conf.get(settings.MIN_FILE_PARTITIONS) or parallelism)
    return max(1, min(conf[settings.MAX_PARTITION_BYTES], max(open_cost, for_each)))


def file_partitions(files: Sequence[int], conf: SparkConf, parallelism: int, *, splittable: bool = True) -> list[int]:
    """The bytes of each partition. Pieces are packed largest first, and each counts as more for being opened."""
    limit, open_cost = split_size(files, conf, parallelism), conf[settings.OPEN_COST]
    pieces = [min(limit, size - start) for size in files for start in range(0, size, limit)] if splittable else files
    partitions: list[int] = []
    load = 0
    for piece in sorted(pieces, reverse=True):
        if not partitions or load + piece > limit:
            partitions.append(0)
            load = 0
        partitions[-1] += piece
        load += piece + open_cost
    return partitions
