"""CSV in which users' text stays text."""

import csv
import io
from collections.abc import Iterable

from sparksim.support.errors import printable


def csv_text(header: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in (header, *rows))
    return text.getvalue()


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    # A spreadsheet would take such text for a formula.
    return "'" * value.lstrip().startswith(tuple("=+-@")) + printable(value)
