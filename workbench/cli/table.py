"""Plain tables, the same on every terminal and in every pipe."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from rich.cells import cell_len, chop_cells, set_cell_size

from sparksim.support.errors import printable

WIDTH = 80


def clip(text: str, width: int) -> str:
    """Users' text, made printable and cut to so many columns."""
    text = printable(text)
    return text if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"


def table(header: Sequence[str], rows: Sequence[Sequence[str]], right: Collection[int] = ()) -> Iterator[str]:
    """Lines with the columns aligned, those numbered in `right` to the right."""
    widths = [max(map(cell_len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, *rows):
        gaps = (" " * (width - cell_len(cell)) for width, cell in zip(widths, row, strict=True))
        cells = (gap + cell if i in right else cell + gap for i, (cell, gap) in enumerate(zip(row, gaps, strict=True)))
        yield "  ".join(cells).rstrip()


def fitted(
    header: Sequence[str], rows: Sequence[Sequence[str]], loose: int, right: Collection[int] = ()
) -> Iterator[str]:
    """A table of the screen's width at most. The column numbered `loose` is users' text, and is cut to fit."""
    widths = [max(map(cell_len, column)) + 2 for column in zip(header, *rows, strict=True)]
    room = max(WIDTH - sum(widths) + widths[loose], len(header[loose]))
    return table(header, [[*row[:loose], clip(row[loose], room), *row[loose + 1 :]] for row in rows], right)


def height(lines: Iterable[str]) -> int:
    """How many rows of the screen these take, once the terminal has wrapped them."""
    return sum(math.ceil(cell_len(printable(line)) / WIDTH) for line in lines)


def labelled(label: str, text: str, most: int, indent: int = 10) -> list[str]:
    """Users' text after a label, wrapped to at most so many lines. textwrap would count a wide character as one."""
    room = WIDTH - indent
    lines = [""]
    # A count stays with what it counts.
    for word in re.split(r"(?<![0-9]) +", printable(text[: 2 * WIDTH * most])):
        for part in chop_cells(word, room):
            if lines[-1] and cell_len(f"{lines[-1]} {part}") > room:
                lines.append("")
            lines[-1] = f"{lines[-1]} {part}".lstrip()
    lines[most - 1 :] = [clip(" ".join(lines[most - 1 :]), room)] if len(lines) >= most else []
    return [(label if i == 0 else "").ljust(indent) + line for i, line in enumerate(lines)]
