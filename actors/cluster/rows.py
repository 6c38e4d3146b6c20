"""Running a task's functions over real rows, through the same outputs and blocks that the scheduler tracks."""

import io
import pickle
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from types import FunctionType
from typing import Any

from sparksim.actors.cluster.block_manager import BlockManager
from sparksim.actors.cluster.memory_store import Block
from sparksim.messages import MapOutputStatuses, ShuffleDependency, TaskBinary

# Rows stream through a stage's RDDs, but each holds a few frames of Python's stack, and a lineage can be very deep.
_LONGEST_PIPELINE = 50


@dataclass
class Products:
    """What a task leaves behind if it succeeds."""

    blocks: dict[Block, bytes] = field(default_factory=dict)
    buckets: list[bytes] | None = None
    value: Any = None


class _Packed(bytes):
    """Pickled rows. Their classes and functions are kept beside them, so that local ones and lambdas work too."""

    code: list[object]


def _code(position: int) -> None:
    """In a pickle, this stands for the lookup in `_Packed.code`."""
    raise NotImplementedError


class _Packer(pickle.Pickler):
    code: list[object]

    def reducer_override(self, value: object) -> Any:
        if value is _code or not isinstance(value, type | FunctionType):
            return NotImplemented
        self.code.append(value)
        return _code, (len(self.code) - 1,)


class _Unpacker(pickle.Unpickler):
    code: list[object]

    def find_class(self, module: str, name: str) -> Any:
        return self.code.__getitem__ if (module, name) == (__name__, "_code") else super().find_class(module, name)


def pack(rows: Sequence[Any]) -> bytes:
    """Every reader unpacks a copy of its own, so no function can alter another's input."""
    # The protocol is fixed, as sizes decide where reducers prefer to run.
    packer = _Packer(buffer := io.BytesIO(), protocol=5)
    packer.code = []
    packer.dump(rows)
    packed = _Packed(buffer.getvalue())
    packed.code = packer.code
    return packed


def unpack(packed: bytes) -> Sequence[Any]:
    assert isinstance(packed, _Packed)  # nothing is unpickled but what `pack` made
    unpacker = _Unpacker(io.BytesIO(packed))
    unpacker.code = packed.code
    rows: Sequence[Any] = unpacker.load()
    return rows


def compute_rows(
    binary: TaskBinary,
    computed: list[Block],
    cached: dict[Block, bytes],
    inputs: dict[int, MapOutputStatuses],
    blocks: BlockManager,
    partition: int,
) -> Products:
    """`computed` has parents before their children."""
    products = Products()
    stored = dict(cached)
    streams: dict[Block, Iterator[Any]] = {}
    readers = Counter(parent for rdd, index in computed for parent in rdd.parent_partitions(index))

    def fetch(shuffle: ShuffleDependency, reducer: int) -> Iterator[Any]:
        buckets = [blocks.bucket(inputs[shuffle.shuffle_id], index, reducer) for index in range(shuffle.rdd.partitions)]
        return chain.from_iterable(unpack(bucket) for bucket in buckets if bucket)

    def rows_of(block: Block) -> Iterator[Any]:
        return iter(unpack(stored[block])) if block in stored else streams.pop(block)

    depths: dict[Block, int] = {}
    for block in computed:
        rdd, index = block
        sources: list[Any] = [
            fetch(dependency, index)
            if isinstance(dependency, ShuffleDependency)
            else rows_of((dependency.rdd, index - dependency.offset))
            for dependency in rdd.dependencies
            if isinstance(dependency, ShuffleDependency) or 0 <= index - dependency.offset < dependency.rdd.partitions
        ]
        rows = rdd.compute(index, sources) if rdd.compute else chain(*sources)
        depth = 1 + max((depths.get(parent, 0) for parent in rdd.parent_partitions(index)), default=0)
        if rdd.cache or readers[block] > 1:
            stored[block] = pack(list(rows))
            if rdd.cache:
                products.blocks[block] = stored[block]
        elif depth > _LONGEST_PIPELINE:
            streams[block] = iter(list(rows))
        else:
            streams[block], depths[block] = iter(rows), depth

    final, output = rows_of((binary.rdd, partition)), binary.output
    if isinstance(output, ShuffleDependency):
        if output.write:
            products.buckets = [pack(bucket) if bucket else b"" for bucket in output.write(final)]
    elif output.function:
        products.value = output.function(final)
    return products
