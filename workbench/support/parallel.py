"""Runs one function over many inputs, on this machine's cores or on a Dask cluster.

Results come back in the order of the inputs, whatever ran where. An input whose run raises, or takes its process down,
gets a `Failure` in its place and costs no other input its result.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from sparksim.support.errors import InputError

Item = TypeVar("Item")
Value = TypeVar("Value")


@dataclass(frozen=True)
class Failure:
    """Stands in for the result of a run that gave none."""

    error: str


class ClusterUnavailable(InputError):
    """The Dask cluster cannot be used. The message says why."""


def local_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def run_all(
    function: Callable[[Item], Value],
    items: Iterable[Item],
    *,
    workers: int | None = None,
    address: str | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> list[Value | Failure]:
    """`function(item)` for every item, in order. `progress(done, total)` is called after each.

    The function is sent once to each worker, so bind what the runs share to it with `functools.partial`. It, the items
    and the results must pickle. `workers=1` runs in this process; `address` names a Dask scheduler.
    """
    inputs = list(items)
    results: dict[int, Value | Failure] = {}
    with closing(as_completed(function, inputs, workers=workers, address=address)) as finished:
        for index, result in finished:
            results[index] = result
            if progress:
                progress(len(results), len(inputs))
    return [results[index] for index in range(len(inputs))]


def as_completed(
    function: Callable[[Item], Value], items: Sequence[Item], *, workers: int | None = None, address: str | None = None
) -> Generator[tuple[int, Value | Failure]]:
    """Like `run_all`, but yields (index, result) as runs end. Closing the generator stops the rest at once."""
    if address is not None:
        return _on_dask(function, items, address)
    if workers == 1:
        return ((index, _attempt(function, item)) for index, item in enumerate(items))
    return _on_processes(function, items, workers or local_cores())


def _attempt(function: Callable[[Item], Value], item: Item) -> Value | Failure:
    try:
        return function(item)
    except Exception as error:
        return Failure(f"{type(error).__name__}: {error}")


class _Worker:
    """A process that runs one item at a time.

    In ProcessPoolExecutor and loky, one dead process fails every pending run. loky also starts Python afresh for each
    worker. pebble polls, forks a dead worker's successor while its own threads run, and is under the LGPL.
    """

    def __init__(self, function: Callable[[Any], Any]) -> None:
        # A fork starts at once and needs no `__main__` guard, but is safe only on Linux and with no other thread.
        can_fork = sys.platform == "linux" and threading.active_count() == 1
        context: Any = multiprocessing.get_context("fork" if can_fork else "spawn")
        self.connection: Connection
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(function, theirs), daemon=True)
        self.process.start()
        theirs.close()
        self.index = -1

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.connection.close()


def _serve(function: Callable[[Any], Any], connection: Connection) -> None:
    # Ctrl-C reaches the whole process group, and is the parent's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            connection.send(_attempt(function, connection.recv()))


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _on_processes(
    function: Callable[[Item], Value], items: Sequence[Item], count: int
) -> Generator[tuple[int, Value | Failure]]:
    waiting = deque(range(len(items)))
    workers: dict[Any, _Worker] = {}

    def feed(worker: _Worker) -> None:
        worker.index = waiting.popleft()
        with suppress(OSError):  # it has died, which the next wait reports
            worker.connection.send(items[worker.index])

    try:
        while waiting or workers:
            while waiting and len(workers) < count:
                worker = _Worker(function)
                workers[worker.connection] = worker
                feed(worker)
            for connection in wait(list(workers)):
                worker = workers[connection]
                index = worker.index
                try:
                    result = worker.connection.recv()
                except (EOFError, OSError):
                    workers.pop(connection).stop()
                    result = Failure(f"the worker process died (exit code {worker.process.exitcode})")
                else:
                    if waiting:
                        feed(worker)
                    else:
                        workers.pop(connection).stop()
                yield index, result
    finally:
        for worker in workers.values():
            worker.stop()


def _on_dask(
    function: Callable[[Item], Value], items: Sequence[Item], address: str
) -> Generator[tuple[int, Value | Failure]]:
    try:
        import distributed
    except ImportError as error:
        raise ClusterUnavailable("running on a cluster needs Dask: pip install 'sparksim[dask]'") from error
    dask: Any = distributed  # its functions have no annotations
    try:
        client = dask.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ClusterUnavailable(f"no Dask scheduler answers at {address}: {error}") from error
    with client:  # leaving cancels whatever has not run
        # A task of its own, so that it travels once and outlives the loss of a worker.
        shared = client.submit(_unbox, _Box(function), pure=False)
        futures = client.map(_attempt_boxed, [_Box(item) for item in items], function=shared, pure=False)
        indexes = {future.key: index for index, future in enumerate(futures)}
        for future in dask.as_completed(futures, loop=client.loop):
            try:
                result = future.result()
            except Exception as error:
                result = Failure(f"{type(error).__name__}: {error}")
            yield indexes[future.key], result


class _Box:
    """Keeps Dask from reading the tuples, lists and callables in a value as a task graph."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _unbox(box: _Box) -> Any:
    return box.value


def _attempt_boxed(box: _Box, function: Callable[[Any], Any]) -> Any:
    return _attempt(function, box.value)
