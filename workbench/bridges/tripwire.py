"""Noticing that a host's process reaches into a simulation by itself, past the methods of `Simulation`.

Whatever it does there, such as telling an actor, starting an executor or setting a timer, begins with a look at the
dispatcher. So while a bridged simulation is at rest, its dispatcher is of a class that reports the first such look.
A run with no bridge pays nothing for this.
"""

from collections.abc import Callable
from typing import Any

from sparksim.actors.runtime import Dispatcher

# These neither tell the time nor lead to a change.
_HARMLESS = frozenset(("running", "loop", "next_due", "__class__", "__dict__"))


class _Armed(Dispatcher):
    def __getattribute__(self, name: str) -> Any:
        if name not in _HARMLESS:
            disarm(self)
            vars(self)["_on_touch"]()
        return object.__getattribute__(self, name)

    def next_due(self) -> int | None:
        disarm(self)
        due = self.next_due()
        self.__class__ = _Armed
        return due


def arm(dispatcher: Dispatcher, on_touch: Callable[[], object]) -> None:
    """Calls `on_touch` once, just before the dispatcher is next used."""
    vars(dispatcher)["_on_touch"] = on_touch
    dispatcher.__class__ = _Armed


def disarm(dispatcher: Dispatcher) -> None:
    dispatcher.__class__ = Dispatcher
