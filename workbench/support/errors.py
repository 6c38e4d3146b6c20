"""The errors, and the words for bad input. A failed Spark job is no error, but a result."""

import unicodedata
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from itertools import islice

# Comparing words takes time, so a search for the nearest looks at only so many, and only so far into each.
_WORDS_COMPARED, _CHARACTERS_COMPARED = 5000, 80
_CHOICES_SHOWN = 20
# Joiners are part of words in Persian and Indic scripts, and of emoji.
_JOINERS = "\u200c\u200d"


class InputError(ValueError):
    """Something that the user gave cannot be used. The message names the cause and the mend."""


class CheckFailed(AssertionError):
    """A run broke an invariant."""


class SimulationError(RuntimeError):
    """The simulation was used in a way that cannot work."""


class WorkerLost(RuntimeError):
    """A run gave no result, through no fault of its input, so what depends on it cannot be known."""


class ActorError(RuntimeError):
    """An actor raised, which ends the run. The exception is this one's cause."""


class Halt(Exception):
    """Raised by an observer to end the run. It is no actor's fault, and reaches the caller as it is."""


class Livelock(Halt):
    """The run goes round in circles, as Spark would for ever."""


def printable(text: str) -> str:
    """Users' text with its control characters spelt out, so that it stays text in a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in _JOINERS else repr(c)[1:-1] for c in text)


def shortened(text: str, most: int = 60) -> str:
    """Users' text, fit to stand in a message."""
    return printable(text if len(text) <= most else f"{text[: most - 4]}...{text[-1]}")


def quoted(value: object) -> str:
    return shortened(repr(value))


def some(names: Collection[str], most: int = _CHOICES_SHOWN) -> str:
    """The first few, and how many more there are."""
    shown = ", ".join(shortened(name, _CHARACTERS_COMPARED) for name in islice(names, most))
    return shown + (f" and {len(names) - most:,} more" if len(names) > most else "")


def nearest(word: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    by_form = {_compared(name): name for name in islice(known, _WORDS_COMPARED)}
    close = get_close_matches(_compared(word), by_form, n=1, cutoff=cutoff)
    return by_form[close[0]] if close else None


def _compared(word: str) -> str:
    return unicodedata.normalize("NFKC", word[:_CHARACTERS_COMPARED]).lower()


def suggest(word: str, known: Iterable[str]) -> str:
    """The mend for an unknown word: the nearest known one, or else the choices."""
    names = dict.fromkeys(known)
    if "," in word and all(part.strip() in names for part in word.split(",")):
        return f"write a list in brackets, as [{shortened(word)}]"
    close = nearest(word, names)
    if close is None:
        return f"use one of {some(names)}" if names else "there are none"
    if unicodedata.normalize("NFC", close) == unicodedata.normalize("NFC", word):
        return f"it looks like {shortened(ascii(close))} but is spelt {shortened(ascii(word))}; use one spelling"
    return f"did you mean {shortened(repr(close), _CHARACTERS_COMPARED)}?"
