"""Plain tables and figures, the same on every terminal and in every pipe."""

from collections.abc import Collection, Iterator, Sequence

from rich.cells import cell_len, set_cell_size

from sparksim.errors import printable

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


def duration(seconds: float) -> str:
    for unit, size, below in (("s", 1, 1000), ("min", 60, 600), ("h", 3600, 100)):
        if abs(seconds) < size * below:
            digits = 6 if abs(seconds) < 0.001 else 3 if unit == "s" else 1
            return f"{seconds / size:.{digits}f}".rstrip("0").rstrip(".") + unit
    return f"{seconds / 86400:,.1f}d"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
