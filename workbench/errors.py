"""Bad input, as distinct from a fault in the model or a failed Spark job."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Something that the user gave cannot be used. The message names the cause and the mend."""


def printable(text: str) -> str:
    """Users' text with its control characters spelt out, so that it stays text in a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() or c == " " else repr(c)[1:-1] for c in text)


def quoted(value: object) -> str:
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:56]}...{text[-1]}"


def suggest(word: str, known: Iterable[str]) -> str:
    """The mend for an unknown word: the nearest known one, or else the choices."""
    by_lower = {name.lower(): name for name in known}
    if close := get_close_matches(word.lower()[:200], list(by_lower)[:10_000], n=1, cutoff=0.6):
        return f"did you mean {by_lower[close[0]]!r}?"
    names = list(by_lower.values())
    if not names:
        return "there are none"
    return f"use one of {', '.join(names[:24])}" + (f" and {len(names) - 24} more" if len(names) > 24 else "")
