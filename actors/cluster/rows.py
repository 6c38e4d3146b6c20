"""Running a task's functions over real rows, through the same outputs and blocks that the scheduler tracks."""

import pickle
from dataclasses import dataclass, field
from typing import Any

from sparksim.actors.cluster.block_manager import BlockManager
from sparksim.messages import RDD, MapOutputStatuses, ShuffleDependency, TaskBinary

Block = tuple[RDD, int]


@dataclass
class Products:
    """What a task leaves behind if it succeeds."""

    blocks: dict[Block, bytes] = field(default_factory=dict)
    buckets: list[bytes] | None = None
    value: Any = None


def compute_rows(
    binary: TaskBinary,
    computed: list[Block],
    cached: dict[Block, bytes],
    inputs: dict[int, MapOutputStatuses],
    blocks: BlockManager,
    partition: int,
) -> Products:
    """`computed` has parents before their children. The only bytes unpickled are those that this module pickled."""
    products = Products()
    stored = dict(cached)

    def read(dependency: ShuffleDependency, reducer: int) -> list[Any]:
        outputs = inputs[dependency.shuffle_id]
        buckets = (blocks.bucket(outputs, index, reducer) for index in range(dependency.rdd.partitions))
        return [row for bucket in buckets if bucket for row in pickle.loads(bucket)]

    fresh: dict[Block, list[Any]] = {}

    def rows_of(block: Block) -> list[Any]:
        rows: list[Any] = pickle.loads(stored[block]) if block in stored else fresh[block]
        return rows

    for rdd, index in computed:
        sources = [
            read(dependency, index)
            if isinstance(dependency, ShuffleDependency)
            else rows_of((dependency.rdd, index - dependency.offset))
            for dependency in rdd.dependencies
            if isinstance(dependency, ShuffleDependency) or 0 <= index - dependency.offset < dependency.rdd.partitions
        ]
        rows = list(rdd.compute(index, sources)) if rdd.compute else [row for source in sources for row in source]
        if rdd.cache:
            stored[rdd, index] = products.blocks[rdd, index] = pickle.dumps(rows)
        else:
            fresh[rdd, index] = rows

    final, output = rows_of((binary.rdd, partition)), binary.output
    if isinstance(output, ShuffleDependency):
        if output.write:
            products.buckets = [pickle.dumps(list(bucket)) if bucket else b"" for bucket in output.write(final)]
    elif output.function:
        products.value = output.function(iter(final))
    return products
