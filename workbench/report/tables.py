"""Tables that the page can sort, and whose rows can lead to the timeline."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from sparksim.support.wording import bounded, in_one_unit

MOST_ROWS = 300
NO_FIGURE = "–"  # noqa: RUF001


class Column(NamedTuple):
    heading: str
    texts: list[str]
    # What it is sorted by. Without these it holds words, and is sorted by those.
    figures: Sequence[float | None] | None = None


class Zoom(NamedTuple):
    """Seconds to show on the timeline, and the explained run's stages that stand out there."""

    start: float
    end: float
    stages: Sequence[int] = ()


class Table(NamedTuple):
    id: str
    title: str
    aside: str
    columns: list[Column]
    zooms: Sequence[Zoom] = ()
    # The heading of the column that it comes sorted by, and which way.
    sorted_by: tuple[str, str] | None = None
    # How many rows show until the reader asks for all.
    folded: int | None = 5
    marked: int | None = None

    @property
    def size(self) -> int:
        return len(self.columns[0].texts)

    @property
    def filled(self) -> list[Column]:
        return [column for column in self.columns if any(column.texts)]


def words(heading: str, values: Iterable[object]) -> Column:
    return Column(heading, [str(value) for value in values])


def figures(
    heading: str,
    values: Iterable[float | None],
    write: Callable[[float], str] = "{:,}".format,
    at_least: Sequence[bool] = (),
) -> Column:
    """`at_least` says for each row whether its figure is only a lower bound."""
    known = list(values)
    bounds = at_least or [False] * len(known)
    texts = [NO_FIGURE if it is None else bounded(write(it), bound) for it, bound in zip(known, bounds, strict=True)]
    return Column(heading, texts, known)


def times(heading: str, values: Iterable[float | None], at_least: Sequence[bool] = ()) -> Column:
    known = list(values)
    return figures(heading, known, in_one_unit(known), at_least)


def percent(share: float) -> str:
    return f"{share:+z,.1%}"
