"""Jobs and lineage that a host adds while a simulation is under way."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Literal, Self

from sparksim import messages as m
from sparksim.actors import Environment, SparkContext
from sparksim.actors.runtime import Phase
from sparksim.scenario import Job, Rdd
from sparksim.scenario.lineage import build_lineage
from sparksim.scenario.values import Problem, microseconds
from sparksim.simulation.arguments import plain, require
from sparksim.simulation.driver.jobs import JobScript, ScriptedJob
from sparksim.support.forking import Copier, Numbers

# After the script has had its turn in this instant.
_AFTER_JOBS = Phase.TIMER - 1


class JobHandle:
    """A job of the scenario, or one that was submitted later. With `repeat` it stands for all the runs."""

    def __init__(self, name: str) -> None:
        self.name = name
        # A stuck job stays "running", as the host may yet add an executor.
        self.status: Literal["pending", "running"] | m.JobStatus = "pending"
        self.error: str | None = None
        self.submitted: float | None = None
        self.finished: float | None = None
        self._callbacks: list[Callable[[JobHandle], object]] = []

    def __repr__(self) -> str:
        return f"<JobHandle {self.name!r}: {self.status}>"

    def __fork__(self, copy: Copier) -> Self:
        if self.done():
            return self
        twin = copy.fields_of(self, but=("_callbacks",))
        twin._callbacks = []
        copy.carry_over(self._callbacks, twin._callbacks.append)
        return twin

    def done(self) -> bool:
        return self.finished is not None

    def add_done_callback(self, callback: Callable[["JobHandle"], object]) -> None:
        """Calls it with this handle as the job ends, or at once if it has ended."""
        if self.done():
            callback(self)
        else:
            self._callbacks.append(callback)

    def _finish(self, status: m.JobStatus, error: str | None, time: float) -> None:
        self.status, self.error, self.finished = status, error, time
        while self._callbacks:
            self._callbacks.pop(0)(self)


class HostJobs:
    def __init__(self, env: Environment, context: SparkContext, script: JobScript, rdds: dict[str, m.RDDNode]) -> None:
        self._env = env
        self._clock = env.dispatcher
        self._context = context
        self._script = script
        self._rdds = rdds
        self._handles: dict[str, JobHandle] = {}
        self._entries: dict[int, ScriptedJob] = {}
        # By name: the first end that was not a success.
        self._setbacks: dict[str, tuple[m.JobStatus, str | None]] = {}
        self._withdrawn: set[str] = set()
        self._suffixes: dict[str, Numbers] = {}
        env.bus.subscribe(self._requested, m.JobRequested)
        env.bus.subscribe(self._ended, m.SparkListenerJobEnd)
        env.bus.subscribe(self._ended, m.JobRefused)

    def handle(self, name: str) -> JobHandle:
        require(name, self._script.jobs, "job")
        if name not in self._handles:
            self._handles[name] = JobHandle(name)
        return self._handles[name]

    def add_rdds(self, specs: Mapping[str, Rdd | Mapping[str, Any]]) -> None:
        new = {name: Rdd.model_validate(plain(spec)) for name, spec in specs.items()}
        if taken := new.keys() & self._rdds.keys():
            raise Problem("an RDD has this name already; choose another", min(taken))
        for name, spec in new.items():
            if spec.profile is not None and spec.profile not in self._env.profiles.ids:
                raise Problem("the scenario has no such profile", name, "profile")
        # The new part is built on stand-ins for the RDDs that exist, and then moved onto the real ones.
        parents = dict.fromkeys(parent for rdd in new.values() for parent in rdd.parents if parent in self._rdds)
        stand_ins = {name: Rdd(partitions=self._rdds[name].partitions) for name in parents}
        shuffles: dict[int, m.ShuffleDependency] = {}

        def moved(dependency: m.Dependency) -> m.Dependency:
            parent = self._rdds[dependency.rdd.name]
            if isinstance(dependency, m.NarrowDependency):
                return replace(dependency, rdd=parent)
            if dependency.shuffle_id not in shuffles:
                shuffle_id = next(self._context.shuffle_ids)
                shuffles[dependency.shuffle_id] = replace(dependency, rdd=parent, shuffle_id=shuffle_id)
            return shuffles[dependency.shuffle_id]

        for name, rdd in build_lineage(stand_ins | new, self._env.random).items():
            if name in new:
                dependencies = tuple(map(moved, rdd.dependencies))
                self._rdds[name] = replace(rdd, id=next(self._context.rdd_ids), dependencies=dependencies)

    def submit(self, job: Job) -> JobHandle:
        self._check(job)
        name = job.name or job.rdd
        while name in self._script.jobs:
            name = f"{job.rdd}-{next(self._suffixes.setdefault(job.rdd, Numbers(2)))}"
        self._script.add([(job, name, self._rdds[job.rdd])])
        return self.handle(name)

    def cancel(self, job: JobHandle | str) -> None:
        handle = self.handle(job.name if isinstance(job, JobHandle) else job)
        if isinstance(job, JobHandle) and job is not handle:
            raise Problem(f"the job {job.name!r} belongs to another simulation")
        entry = self._script.jobs[handle.name]
        entry.runs_left = int(handle.submitted is None)
        self._withdrawn.add(handle.name)
        self._clock.schedule(self._clock.now, Phase.FAULT, self._script.cancel, handle.name)

    def _check(self, job: Job) -> None:
        require(job.rdd, self._rdds, "RDD")
        rdd = self._rdds[job.rdd]
        for name in job.after:
            require(name, self._script.jobs, "job")
        if job.name in self._script.jobs:
            raise Problem(f"an earlier job has the name {job.name!r} too; choose another, or give none", "name")
        if job.id is not None:
            raise Problem("only a scenario's own jobs can choose their id", "id")
        if "at" in job.model_fields_set and microseconds(job.at) < self._clock.now:
            raise Problem(f"{job.at:g}s is in the past, as it is {self._clock.now / m.SECOND:g}s now", "at")
        if job.partitions and max(job.partitions) >= rdd.partitions:
            raise Problem(f"{job.rdd!r} has {rdd.partitions} partitions, numbered from 0", "partitions")
        if job.map_stage:
            read = rdd.stage_shuffles()
            if len(read) != 1 or not read[0].rdd.partitions or job.partitions is not None:
                raise Problem("name an RDD that reads one shuffle, and no `partitions`", "map_stage")

    def _requested(self, event: m.JobRequested) -> None:
        entry = self._script.jobs.get(event.properties.name)
        if entry is None or entry.properties is not event.properties:  # a driver program's
            return
        self._entries[event.job_id] = entry
        handle = self.handle(entry.name)
        if handle.submitted is None:
            handle.status, handle.submitted = "running", event.seconds
        if entry.name in self._withdrawn:
            self._clock.schedule(event.time, Phase.FAULT, self._script.cancel, entry.name)

    def _ended(self, event: m.SparkListenerJobEnd | m.JobRefused) -> None:
        if entry := self._entries.pop(event.job_id, None):
            if event.status != "succeeded":
                self._setbacks.setdefault(entry.name, (event.status, event.error))
            self._clock.schedule(event.time, _AFTER_JOBS, self._settle, entry)

    def _settle(self, entry: ScriptedJob) -> None:
        handle = self._handles[entry.name]
        if entry.ended and not handle.done():
            handle._finish(*self._setbacks.pop(entry.name, ("succeeded", None)), self._clock.now / m.SECOND)
