"""Runs one function over many inputs, on this machine's cores or on a Dask cluster.

Results come back in the order of the inputs, whatever ran where. An input whose run raises gets a `Failure` in its
place. A run that is lost, as its process died or memory ran out, may have been a neighbour's victim, so it is run again
alone. If it is lost again, that is an error, unless the caller asks for a `Failure` there too.
"""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from sparksim.support.collector import collecting_seldom
from sparksim.support.errors import InputError, WorkerLost
from sparksim.support.locations import shown_location

Item = TypeVar("Item")
Value = TypeVar("Value")

_DASK_POLL_SECONDS = 0.5


@dataclass(frozen=True)
class Failure:
    """Stands in for the result of a run that gave none."""

    error: str


class _Lost(Failure):
    """A failure that may not be the run's own."""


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
    notify: Callable[[str], object] = lambda _: None,
    keep_going: bool = False,
) -> list[Value | Failure]:
    """`function(item)` for every item, in order. `progress(done, total)` is called after each.

    The function is sent once to each worker, so bind what the runs share to it with `functools.partial`. It may be a
    lambda, but the items and the results must pickle. `workers=1` runs in this process; `address` names a Dask
    scheduler, and `notify` is told if that has no workers. A run that is lost twice raises WorkerLost, or with
    `keep_going` gets a `Failure`.
    """
    inputs = list(items)
    results: dict[int, Value | Failure] = {}
    finished = as_completed(function, inputs, workers=workers, address=address, notify=notify, keep_going=keep_going)
    with closing(finished):
        for index, result in finished:
            results[index] = result
            if progress:
                progress(len(results), len(inputs))
    return [results[index] for index in range(len(inputs))]


def in_order(
    function: Callable[[Item], Value], items: Sequence[Item], workers: int | None, error: type[Exception]
) -> Generator[Value]:
    """Yields each result as soon as those before it are in, and raises `error` for a run that failed in a worker."""
    if workers == 1 or len(items) == 1:  # here an error keeps its traceback
        yield from map(function, items)
        return
    early: dict[int, Value] = {}
    wanted = 0
    with closing(as_completed(function, items, workers=workers)) as results:
        for index, result in results:
            if isinstance(result, Failure):
                raise error(result.error)
            early[index] = result
            while wanted in early:
                yield early.pop(wanted)
                wanted += 1


def as_completed(
    function: Callable[[Item], Value],
    items: Sequence[Item],
    *,
    workers: int | None = None,
    address: str | None = None,
    notify: Callable[[str], object] = lambda _: None,
    keep_going: bool = False,
) -> Generator[tuple[int, Value | Failure]]:
    """Like `run_all`, but yields (index, result) as runs end. Closing the generator stops the rest at once."""
    if address is not None:
        finished = _on_dask(function, items, address, notify)
    elif workers == 1:
        finished = ((index, _attempt(function, item)) for index, item in enumerate(items))
    else:
        finished = _on_processes(function, items, workers or local_cores())
    with closing(finished):
        for index, result in finished:
            if isinstance(result, _Lost) and not keep_going:
                raise WorkerLost(f"a run gave no result, even when it ran alone: {result.error}")
            yield index, result


@collecting_seldom()
def _attempt(function: Callable[[Item], Value], item: Item) -> Value | Failure:
    try:
        return function(item)
    except Exception as error:
        if isinstance(error, MemoryError) or isinstance(error.__cause__, MemoryError):  # an actor wraps what it meets
            return _Lost("it needs more memory than there is")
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
        pickled = None if can_fork else _pickled(function)
        self.connection: Connection
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(function if can_fork else None, theirs), daemon=True)
        self.process.start()
        theirs.close()
        self.index = -1
        if pickled:  # not as an argument, where a large one would block for ever if the process died on starting
            with suppress(OSError):
                self.connection.send_bytes(pickled)

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.connection.close()


def _pickled(function: Callable[[Any], Any]) -> bytes:
    """Unlike pickle, cloudpickle can send lambdas, and the classes that a notebook defines."""
    import cloudpickle  # type: ignore[import-untyped]

    try:
        return bytes(cloudpickle.dumps(function))
    except Exception as error:
        raise InputError(
            f"what you passed holds something that cannot be sent to a worker process ({error}); use workers=1"
        ) from error


def _serve(function: Callable[[Any], Any] | None, connection: Connection) -> None:
    # The terminal's signals reach the whole process group, and are the parent's to handle.
    for name in {"SIGINT", "SIGQUIT"} & vars(signal).keys():
        signal.signal(getattr(signal, name), signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):
        function = function or connection.recv()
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
    lost: deque[int] = deque()  # while there are any, nothing else starts
    workers: dict[Any, _Worker] = {}

    def feed(index: int, worker: _Worker | None = None) -> None:
        worker = worker or _Worker(function)
        workers[worker.connection], worker.index = worker, index
        with suppress(OSError):  # it has died, which the next wait reports
            worker.connection.send(items[index])

    try:
        while waiting or lost or workers:
            if alone := bool(lost and not workers):
                feed(lost.popleft())
            while waiting and not (lost or alone) and len(workers) < count:
                feed(waiting.popleft())
            for connection in wait(list(workers)):
                worker = workers[connection]
                index = worker.index
                try:
                    result = worker.connection.recv()
                except (EOFError, OSError):
                    worker.stop()
                    result = _Lost(f"the worker process died (exit code {worker.process.exitcode})")
                if waiting and not lost and not isinstance(result, _Lost):
                    feed(waiting.popleft(), worker)
                else:
                    workers.pop(connection).stop()
                if isinstance(result, _Lost) and not alone:
                    lost.append(index)
                else:
                    yield index, result
    finally:
        for worker in workers.values():
            worker.stop()


def _on_dask(
    function: Callable[[Item], Value], items: Sequence[Item], address: str, notify: Callable[[str], object]
) -> Generator[tuple[int, Value | Failure]]:
    try:
        import distributed
    except ImportError as error:
        raise ClusterUnavailable("running on a cluster needs Dask: pip install 'sparksim[dask]'") from error
    dask: Any = distributed  # its functions have no annotations
    shown = shown_location(address)
    try:
        client = dask.Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        reason = f": {error}" if shown == address else ""  # Dask quotes the address
        raise ClusterUnavailable(f"no Dask scheduler answers at {shown}{reason}") from None
    deserted = f"the Dask scheduler at {shown} has no workers"
    gave_up = threading.Event()

    def run(indexes: Sequence[int]) -> Iterator[tuple[int, Value | Failure]]:
        # A task of its own, so that it travels once and outlives the loss of a worker.
        shared = client.submit(_unbox, _Box(function), pure=False)
        futures = client.map(_attempt_boxed, [_Box(items[index]) for index in indexes], function=shared, pure=False)
        index_of = {future.key: index for index, future in zip(indexes, futures, strict=True)}
        with _watching_for_workers(client, futures, lambda text: notify(f"{deserted}; {text}"), gave_up):
            for future in dask.as_completed(futures, loop=client.loop):
                try:
                    result = future.result()
                except dask.KilledWorker:
                    result = _Lost("the Dask worker died")
                except Exception as error:
                    result = _Lost(deserted) if gave_up.is_set() else Failure(f"{type(error).__name__}: {error}")
                future.release()  # or Dask would run it again if its worker died
                yield index_of[future.key], result

    with client:  # leaving cancels whatever has not run
        lost = []
        for index, result in run(range(len(items))):
            if isinstance(result, _Lost):
                lost.append(index)
            else:
                yield index, result
        if gave_up.is_set() and len(lost) == len(items):
            raise ClusterUnavailable(f"{deserted}; start one with `dask worker {shown}`")
        for index in lost:
            yield from [(index, _Lost(deserted))] if gave_up.is_set() else run([index])


@contextmanager
def _watching_for_workers(
    client: Any, futures: list[Any], notify: Callable[[str], object], gave_up: threading.Event
) -> Iterator[None]:
    """Cancels the futures once the cluster has had no workers for too long. Dask itself would wait for ever."""
    from dask import config, utils

    patience = utils.parse_timedelta(config.get("sparksim.worker-wait", "30s"))
    done = threading.Event()

    def watch() -> None:
        since = None
        with suppress(Exception):  # if the scheduler has gone, the futures say so
            while not done.wait(_DASK_POLL_SECONDS) and not gave_up.is_set():
                if client.nthreads():
                    since = None
                elif since is None:
                    since = time.monotonic()
                    notify(f"waiting up to {patience:g}s for one")
                elif time.monotonic() - since >= patience:
                    gave_up.set()
                    client.cancel(futures)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()


class _Box:
    """Keeps Dask from reading the tuples, lists and callables in a value as a task graph."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _unbox(box: _Box) -> Any:
    return box.value


def _attempt_boxed(box: _Box, function: Callable[[Any], Any]) -> Any:
    return _attempt(function, box.value)
