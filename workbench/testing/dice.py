"""Hypothesis's draws in the shape that generators want. Each shrinks towards no, or the first or lowest answer."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeVar
from zlib import crc32

from hypothesis import strategies as st

if TYPE_CHECKING:
    from hypothesis.internal.conjecture.data import ConjectureData

T = TypeVar("T")


class Dice:
    """Draws bare choices through hypothesis's internals, which test_hypothesis_contract.py guards.

    The public way is a strategy per draw. It is slower, and hypothesis then spends most examples copying one
    draw over another of the same kind, which gives near-duplicates.
    """

    def __init__(self, data: "ConjectureData") -> None:
        self._data = data

    def draw(self, strategy: st.SearchStrategy[T]) -> T:
        return self._data.draw(strategy)

    def below(self, limit: int) -> int:
        return self._data.draw_integer(0, limit - 1) if limit > 1 else 0

    def chance(self, probability: float) -> bool:
        return self._data.draw_boolean(probability)

    def pick(self, *options: T) -> T:
        return self.among(options)

    def among(self, options: Sequence[T]) -> T:
        return options[self.below(len(options))]

    def weighted(self, weights: Mapping[T, int]) -> T:
        return self.among([option for option, weight in weights.items() for _ in range(weight)])

    def subset(self, chances: Mapping[T, float]) -> list[T]:
        return [option for option, probability in chances.items() if self.chance(probability)]


class Rolled(st.SearchStrategy[T]):
    """The strategy of whatever a function makes with dice."""

    def __init__(self, generate: Callable[[Dice], T], name: str) -> None:
        super().__init__()
        self._generate = generate
        self._name = name

    def __repr__(self) -> str:
        return f"{self._name}()"

    def calc_label(self) -> int:
        return crc32(self._name.encode())

    def do_draw(self, data: "ConjectureData") -> T:
        return self._generate(Dice(data))
