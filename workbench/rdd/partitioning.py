"""Which reducer a key goes to."""

import operator
from collections.abc import Callable, Hashable, Iterable
from datetime import date
from enum import Enum
from numbers import Number
from pathlib import PurePath
from typing import Any, NamedTuple
from uuid import UUID
from zlib import crc32

from sparksim.actors.cluster.rows import pack, unpack


class Partitioner(NamedTuple):
    """Two that are equal send every key the same way."""

    partitions: int
    key_hash: Callable[[Any], int]

    def buckets(self, pairs: Iterable[tuple[Any, Any]]) -> list[list[Any]]:
        buckets: list[list[Any]] = [[] for _ in range(self.partitions)]
        for key, value in pairs:
            buckets[operator.index(self.key_hash(key)) % self.partitions].append((key, value))
        return buckets


class KeyHasher:
    """One application's hash of keys. Unlike `hash`, it is the same whatever PYTHONHASHSEED is.

    Keys are remembered, so those that Python holds equal, such as 1, 1.0 and True, always meet.
    """

    def __init__(self) -> None:
        self._known: dict[Hashable, int] = {}

    def __call__(self, key: Hashable) -> int:
        if key not in self._known:
            self._known[key] = self._first_hash(key)
        return self._known[key]

    def _first_hash(self, key: Any) -> int:
        if isinstance(key, Number):  # Python hashes a number by its value, but NaN by its address
            return hash(key) if key == key else 0
        if isinstance(key, str | date | Enum | UUID | PurePath):
            return crc32(ascii(key if type(key) is str else str(key)).encode())
        if isinstance(key, bytes):
            return crc32(key)
        if isinstance(key, tuple):
            return crc32(repr([self(item) for item in key]).encode())
        if isinstance(key, frozenset):
            return sum(map(self, key))
        # A key that differs from its own copy is new each time its row is recomputed, yet must go the same way.
        if key is None or unpack(pack([key]))[0] != key:
            return 0
        # Any other type is dealt out in the order in which its keys first appear.
        return len(self._known)
