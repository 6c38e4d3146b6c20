"""Small helpers for the sentences about a log."""

from collections.abc import Sequence

_SHOWN = 4


def listing(items: Sequence[object]) -> str:
    """`a, b, c, d and 7 more`."""
    shown = ", ".join(map(str, items[:_SHOWN]))
    return f"{shown} and {len(items) - _SHOWN:,} more" if len(items) > _SHOWN else shown
