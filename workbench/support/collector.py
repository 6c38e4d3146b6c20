"""Python's garbage collector, while scenarios are read and runs are played."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# How many new objects there may be before a collection. Python's own figure is 700, or 2,000 from 3.13.
_NEW_OBJECTS = 200_000
# And how many collections there are for each of the next generation, where Python has 10 and 10.
_OLDER = 20, 100
# About so many objects stay alive for each executor, and for each task that has ended.
_PER_EXECUTOR, _PER_TASK = 100, 2


@contextmanager
def collecting_seldom() -> Iterator[None]:
    """A run keeps millions of objects alive and drops few cycles, so frequent collections would only rescan them.

    The setting belongs to the whole process. Only a block that changed it puts it back, so blocks may nest, or overlap
    on several threads. A host that has turned collection off, or changes the setting meanwhile, keeps its choice.
    """
    hosts = gc.get_threshold()
    if not 0 < hosts[0] < _NEW_OBJECTS:
        yield
        return
    try:
        gc.set_threshold(_NEW_OBJECTS, *_OLDER)
        yield
    finally:
        if gc.get_threshold()[0] == _NEW_OBJECTS:
            gc.set_threshold(*hosts)


def make_room_for(executors: int, tasks: int) -> None:
    """For a process that is ours and plays one run: what so many executors and tasks keep sets off no collection."""
    if (objects := _PER_EXECUTOR * executors + _PER_TASK * tasks) > _NEW_OBJECTS:
        gc.set_threshold(_NEW_OBJECTS + objects)
