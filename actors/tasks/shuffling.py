"""Putting a round's offers in random order (OFF-2), at a cost that does not grow with an idle cluster."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from math import isqrt
from random import Random
from struct import iter_unpack
from typing import Any, TypeVar

from sparksim.support.forking import shared

T = TypeVar("T")

# A change to either gives stored scenarios other runs.
MOST_SHUFFLED_AT_ONCE = 256
_MIXES = 8


def shuffled(items: Sequence[T], random: Random) -> Sequence[T]:
    return LazyShuffle(items, random) if len(items) > MOST_SHUFFLED_AT_ONCE else _shuffled_at_once(items, random)


def _shuffled_at_once(items: Iterable[T], random: Random) -> list[T]:
    """The order that `random.shuffle` gives, in under half its time."""
    order, draw = list(items), random.getrandbits
    for bits in range(len(order).bit_length(), 1, -1):
        for last in range(min(len(order), 2**bits - 1) - 1, 2 ** (bits - 1) - 2, -1):
            while (other := draw(bits)) > last:
                pass
            order[last], order[other] = order[other], order[last]
    return order


@shared
class LazyShuffle(Sequence[T]):
    """A random order that works out one place at a time: which item is there, or where an item is.

    Picture the items in a square. A mix slides each column by its own random amount, and then swaps rows for columns.
    One cell can be followed through the mixes, forwards or backwards, without the others. This is a Feistel network.
    """

    def __init__(self, items: Sequence[T], random: Random) -> None:
        self.items = items
        self._side = side = isqrt(len(items) - 1) + 1
        self._mixes = list(iter_unpack(f"<{side}H", random.randbytes(2 * side * _MIXES)))

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, position: Any) -> Any:
        cell, side = range(len(self.items))[position], self._side
        if isinstance(cell, range):
            return [self[each] for each in cell]
        while True:  # the square has a few spare cells, and whatever lands on one is mixed again
            row, column = divmod(cell, side)
            for slides in self._mixes:
                row, column = column, (row + slides[column]) % side
            if (cell := row * side + column) < len(self.items):
                return self.items[cell]

    def __iter__(self) -> Iterator[T]:
        """All cells at once, which is ten times as quick for each."""
        side, size = self._side, len(self.items)
        rows = [tuple(range(first, first + side)) for first in range(0, side * side, side)]
        for slides in reversed(self._mixes):
            slid = (row[by % side :] + row[: by % side] for row, by in zip(rows, slides, strict=True))
            rows = list(zip(*slid, strict=True))
        cells = list(chain(*rows))
        for cell in cells[:size]:
            while cell >= size:
                cell = cells[cell]
            yield self.items[cell]

    def position_of(self, index: int) -> int:
        """Where `items[index]` has gone."""
        cell, side = index, self._side
        while True:
            row, column = divmod(cell, side)
            for slides in reversed(self._mixes):
                row, column = (column - slides[row]) % side, row
            if (cell := row * side + column) < len(self.items):
                return cell
