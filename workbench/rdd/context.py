"""What a driver program is handed: PySpark's SparkContext, as far as scheduling goes."""

import asyncio
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeVar, overload

from sparksim import messages as m
from sparksim.actors.cluster.rows import pack, unpack
from sparksim.policies import settings
from sparksim.rdd.partitioning import KeyHasher
from sparksim.rdd.rdd import RDD, partition_count
from sparksim.rdd.text import read_splits
from sparksim.simulation.result import JobRow
from sparksim.support.errors import InputError, SimulationError, quoted, suggest

if TYPE_CHECKING:
    from sparksim.simulation import Simulation

T = TypeVar("T")
U = TypeVar("U")
_Path = str | os.PathLike[str]

_LOCAL_PROPERTIES = {"spark.scheduler.pool": "pool", "spark.jobGroup.id": "group", "spark.job.description": "name"}
_EXCEPTIONS_KEPT = 100
_LARGEST_BATCH = 1024


class JobError(Exception):
    """An action's job did not succeed. If one of the program's functions threw, that exception is the cause."""

    def __init__(self, job_id: int, status: Literal["failed", "cancelled", "stuck"], reason: str) -> None:
        super().__init__(job_id, status, reason)
        self.job_id = job_id
        self.status = status
        self.reason = reason

    def __str__(self) -> str:
        verb = {"failed": "failed", "cancelled": "was cancelled", "stuck": "is stuck"}[self.status]
        return f"job {self.job_id} {verb}: {self.reason}"


class Context:
    """Makes RDDs and runs their jobs. What Spark keeps per thread, such as the job group, is kept per asyncio task."""

    def __init__(self, simulation: "Simulation") -> None:
        self.simulation = simulation
        self.hasher = KeyHasher()
        self.named_rdds: dict[str, m.RDDNode] = {}
        self._local: ContextVar[dict[str, Any]] = ContextVar("local properties")
        self._awaited: dict[int, asyncio.Future[m.JobOutcome]] = {}
        self._exceptions: deque[Exception] = deque(maxlen=_EXCEPTIONS_KEPT)

    @property
    def now(self) -> float:
        """Virtual seconds since the application started."""
        return self.simulation.now

    @property
    def defaultParallelism(self) -> int:
        env = self.simulation.env
        cores = env.master.threads if env.master.is_local else max(self.simulation.readiness.cores, 2)
        return env.conf.get(settings.DEFAULT_PARALLELISM) or cores

    def parallelize(self, c: Iterable[T], numSlices: int | None = None) -> RDD[T]:
        """The rows are copied now, so later changes on either side do not reach the other."""
        count = partition_count(numSlices, self.defaultParallelism)
        # A slice of a range is a range, so a large one takes no room. PySpark deals anything else out in whole batches.
        rows: Sequence[Any] = c if isinstance(c, range) else list(c)
        batch = 1 if isinstance(c, range) else max(1, min(len(rows) // count, _LARGEST_BATCH))
        batches = -(-len(rows) // batch)
        packed = [pack(rows[batches * i // count * batch : batches * (i + 1) // count * batch]) for i in range(count)]
        return RDD(self, "parallelize", count, (), lambda partition: unpack(packed[partition]))

    @overload
    def textFile(
        self, name: _Path, minPartitions: int | None = None, use_unicode: Literal[True] = True
    ) -> RDD[str]: ...
    @overload
    def textFile(self, name: _Path, minPartitions: int | None = None, *, use_unicode: Literal[False]) -> RDD[bytes]: ...
    def textFile(self, name: _Path, minPartitions: int | None = None, use_unicode: bool = True) -> RDD[Any]:
        """The lines of local UTF-8 files, folders or patterns, separated by commas. They are read now."""
        splits = read_splits(name, partition_count(minPartitions, min(self.defaultParallelism, 2)), decode=use_unicode)
        return RDD(self, "textFile", len(splits), (), splits.__getitem__)

    def setLocalProperty(self, key: str, value: str | None) -> None:
        """Holds for the later jobs of this task, and of the tasks that it starts. None unsets it."""
        if key not in _LOCAL_PROPERTIES:
            raise InputError(f"setLocalProperty: {quoted(key)} is not modelled; {suggest(key, _LOCAL_PROPERTIES)}")
        self._set(**{_LOCAL_PROPERTIES[key]: value})

    def setJobDescription(self, value: str | None) -> None:
        """Names the jobs, which otherwise take the name of their action."""
        self._set(name=value)

    def setJobGroup(self, groupId: str, description: str | None = None, interruptOnCancel: bool = False) -> None:
        self._set(group=groupId, name=description, interrupt_on_cancel=interruptOnCancel)

    def cancelJobGroup(self, groupId: str) -> None:
        self.simulation.inject({"cancel_group": groupId})

    def cancelAllJobs(self) -> None:
        self.simulation.inject({"cancel_all": "jobs"})

    async def run_job(
        self, name: str, rdd: m.RDDNode, function: Callable[[Iterator[Any]], U], partitions: Sequence[int] | None = None
    ) -> tuple[U, ...]:
        """What `function` makes of each partition. Cancelling the wait cancels the job."""
        simulation = self.simulation
        loop = simulation.env.dispatcher.loop
        if simulation.closed:
            raise SimulationError(f"{name}: this RDD's simulation has finished; make the RDD inside the new program")
        if asyncio.get_running_loop() is not loop:
            raise SimulationError(f"{name}: await it inside a driver program; see run_driver and Simulation.start")
        if simulation.has_requests:  # what the program asked for before this job also happens before it
            await asyncio.sleep(0)
        properties = m.JobProperties(**{"name": name} | self._local.get({}))
        ended: asyncio.Future[m.JobOutcome] = loop.create_future()
        action = m.Action(self.watched(function))
        job_id = simulation.context.submit_job(rdd, properties, partial(_settle, ended), partitions, action)
        self._awaited[job_id] = ended
        try:
            outcome = await ended
        except asyncio.CancelledError:
            simulation.context.cancel_job(job_id)
            raise
        finally:
            del self._awaited[job_id]
        if outcome.status == "succeeded":
            return outcome.values
        reason = outcome.error or outcome.status
        thrown = (error for error in reversed(self._exceptions) if f"{type(error).__name__}: {error})" in reason)
        raise JobError(job_id, outcome.status, reason) from next(thrown, None)

    def abandon_jobs(self, why: Callable[[JobRow], str]) -> bool:
        """Nothing more can happen, so whoever awaits a job is told that it is stuck. Returns whether anyone did."""
        waiting = {job_id: ended for job_id, ended in self._awaited.items() if not ended.done()}
        for job_id, ended in waiting.items():
            ended.set_exception(JobError(job_id, "stuck", why(self.simulation.recorder.jobs[job_id])))
        return bool(waiting)

    def watched(self, function: Callable[..., U]) -> Callable[..., U]:
        """The driver hears of a task's exception as text. This keeps the exception itself, for its traceback."""

        def call(*arguments: Any) -> U:
            try:
                return function(*arguments)
            except Exception as error:
                self.note_exception(error)
                raise

        return call

    def note_exception(self, error: Exception) -> None:
        if not self._exceptions or self._exceptions[-1] is not error:
            self._exceptions.append(error)

    def _set(self, **changes: Any) -> None:
        properties = {key: value for key, value in (self._local.get({}) | changes).items() if value is not None}
        m.JobProperties(**properties)  # a bad value is refused here, and not at the next action
        self._local.set(properties)


def _settle(ended: asyncio.Future[m.JobOutcome], outcome: m.JobOutcome) -> None:
    if not ended.done():
        ended.set_result(outcome)
