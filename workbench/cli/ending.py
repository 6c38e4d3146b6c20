"""How the process ends: with an exit status and at most a line of text, unless the fault is sparksim's own."""

import gc
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from sparksim.cli.console import say
from sparksim.support.errors import CheckFailed, InputError, WorkerLost

_INSIST_SECONDS = 0.2
_ENDING = (
    *("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK"),
    *("SIGUSR1", "SIGUSR2", "SIGXCPU", "SIGALRM", "SIGVTALRM", "SIGPROF", "SIGPOLL", "SIGPWR"),
)


class _Interruption:
    """The signals that end a process, as exceptions, so that half-written files are removed and workers stopped."""

    def __init__(self) -> None:
        self.signal: int | None = None
        ending = [getattr(signal, name) for name in _ENDING if hasattr(signal, name)]
        # One that is ignored, as under nohup, or that a profiler uses, is left so.
        self._taken = [
            each for each in ending if signal.getsignal(each) in (signal.SIG_DFL, signal.default_int_handler)
        ]
        for number in self._taken:
            signal.signal(number, self._arrived)
        if sys.platform != "win32":
            os.register_at_fork(after_in_child=self._release)

    def _release(self) -> None:
        """A worker has nothing to clean up."""
        for number in self._taken:
            signal.signal(number, signal.SIG_DFL)

    def _arrived(self, number: int, frame: object) -> None:
        if self.signal is not None and number != signal.SIGINT:  # a closing terminal sends SIGHUP twice
            return self._insist(number, frame)
        self.signal = number
        # Compiled code that calls back into Python can drop the exception, so it is raised until it gets through.
        if sys.platform != "win32":
            signal.signal(signal.SIGALRM, self._insist)
            signal.setitimer(signal.ITIMER_REAL, _INSIST_SECONDS, _INSIST_SECONDS)
        raise KeyboardInterrupt

    def _insist(self, _number: int, _frame: object) -> None:
        if sys.exception() is None:  # or else it is cleaning up
            raise KeyboardInterrupt

    def end(self) -> None:
        if self.signal is not None:
            if sys.platform != "win32":
                signal.setitimer(signal.ITIMER_REAL, 0)
            sys.exit(128 + self.signal)


@contextmanager
def clean_ending() -> Iterator[None]:
    interruption = _Interruption()
    try:
        try:
            yield
        finally:
            sys.stdout.flush()
            gc.freeze()  # or Python would go through every task's objects once more on its way out
    except BaseException as error:
        interruption.end()  # whatever the interrupted code made of it
        _end(error)


def _end(error: BaseException) -> NoReturn:
    # typer turns a closed pipe into exit status 1, and an actor wraps whatever it meets.
    cause = error.__context__ if isinstance(error, SystemExit) and error.code == 1 else error.__cause__
    if isinstance(cause, BrokenPipeError) or (isinstance(error, RuntimeError) and isinstance(cause, MemoryError)):
        error = cause
    match error:
        case BrokenPipeError():
            os._exit(141)  # a normal exit would try to flush again, and complain
        case CheckFailed():
            say(str(error))
            sys.exit(1)
        case InputError() | WorkerLost():
            _fail(str(error))
        case MemoryError():
            _fail("this needs more memory than there is; use fewer partitions or jobs")
        case OSError(strerror=str(reason)):
            _fail(f"{error.filename or 'the output cannot be written'}: {reason}")
        case Exception():
            from sparksim.policies import PolicyError

            if isinstance(error, PolicyError):  # a plugin's fault, and its message says what
                _fail(str(error))
    raise error


def _fail(problem: str) -> NoReturn:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # what a full disk refused is still in the buffer
    try:
        say(f"error: {problem}")
    except OSError:
        os._exit(2)
    sys.exit(2)
