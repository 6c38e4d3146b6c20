"""What a run came to. Times are seconds from the application's start."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from math import inf
from operator import itemgetter
from typing import Any, NamedTuple, Self

import orjson

from sparksim.policies import ResourceProfileManager
from sparksim.support.forking import shared
from sparksim.support.wording import bounded

# The columns of TaskRow by which a result counts its tasks.
_COUNTED = "outcome", "locality", "speculative"


@shared
class JobRow(NamedTuple):
    # None for a job that was never submitted, because it waited for a stuck one.
    id: int | None
    name: str
    status: str
    submitted: float | None
    finished: float | None
    error: str | None
    # Every stage of the job, the skipped ones included.
    stages: list[int]
    skipped_stages: list[int]

    @property
    def duration(self) -> float:
        """From its submission to its end. Infinite if it has not ended."""
        return inf if self.submitted is None or self.finished is None else round(self.finished - self.submitted, 6)


@shared
class StageRow(NamedTuple):
    id: int
    attempt: int
    rdd: str
    tasks: int
    status: str
    submitted: float
    finished: float | None
    error: str | None = None


@shared
class TaskRow(NamedTuple):
    id: int
    stage: int
    stage_attempt: int
    partition: int
    attempt: int
    executor: str
    host: str
    locality: str
    speculative: bool
    launched: float
    finished: float | None
    outcome: str | None


@shared
class ExecutorRow(NamedTuple):
    id: str
    host: str
    cores: int
    added: float
    removed: float | None
    reason: str | None = None


def _as_one(name: str, jobs: list[JobRow]) -> JobRow:
    """Several jobs as one row. Its status is that of an unfinished one, or else of the first that did not succeed."""
    worst = min(jobs, key=lambda job: (job.finished is not None, job.status == "succeeded"))
    finished = None if worst.finished is None else max(job.finished or 0 for job in jobs)
    stages = list(dict.fromkeys(stage for job in jobs for stage in job.stages))
    ran = {stage for job in jobs for stage in set(job.stages).difference(job.skipped_stages)}
    skipped = [stage for stage in stages if stage not in ran]
    return JobRow(jobs[0].id, name, worst.status, jobs[0].submitted, finished, worst.error, stages, skipped)


@dataclass(frozen=True, repr=False)
class Result:
    """Each table is a list of named tuples, so `pandas.DataFrame(result.tasks)` has named columns."""

    makespan: float
    jobs: list[JobRow]
    stages: list[StageRow]
    tasks: list[TaskRow]
    executors: list[ExecutorRow]
    # The ids of successful map tasks that were reported again, because their output was lost.
    resubmitted: Sequence[int] = ()
    task_cpus: float = 1
    # It waited for a straggler whose full time is not known, so its times and its cost are lower bounds.
    at_least: bool = False
    # With profiles or GPUs: the cores that a task takes, by stage, and the most tasks at once, by executor.
    stage_cpus: Mapping[int, float] = field(default_factory=dict)
    executor_slots: Mapping[str, int] = field(default_factory=dict)
    # How long the application goes on after its last job.
    stops_after: float = 0
    # The names of the known defects of Spark's that it met, if the invariants were applied.
    defects: Sequence[str] = field(default=(), compare=False)
    # For each job under a `one_of` or an `all_of`: the names of the jobs around it.
    within: Mapping[str, Sequence[str]] = field(default_factory=dict)
    # By the id of a job that may be one of several in its run: that run's name, and the id of its first job.
    run_of: Mapping[int, tuple[str, int]] = field(default_factory=dict)

    def __repr__(self) -> str:
        jobs = ", ".join(f"{n} {status}" for status, n in Counter(job.status for job in self.jobs).items())
        makespan = bounded(f"{self.makespan:g}s", self.at_least)
        return f"<Result: {makespan}, jobs: {jobs or 'none'}, {len(self.tasks)} tasks>"

    def with_profiles(
        self, profiles: ResourceProfileManager, stages: Mapping[int, int], executors: Mapping[str, int]
    ) -> Self:
        """Filled in from the ids of the stages' and executors' profiles, where those are not the default."""
        rows = () if profiles.are_plain else self.executors
        return replace(
            self,
            task_cpus=float(profiles.default.task_cpus),
            stage_cpus={stage: float(profiles[profile].task_cpus) for stage, profile in stages.items()},
            executor_slots={row.id: profiles.most_slots(executors.get(row.id, 0), row.cores) for row in rows},
        )

    def cpus_of(self, task: TaskRow) -> float:
        return self.stage_cpus.get(task.stage, self.task_cpus)

    def slots_of(self, executor: ExecutorRow) -> int:
        """The most tasks that it can run at once."""
        return self.executor_slots.get(executor.id, executor.cores // Fraction(str(self.task_cpus)))

    def _repr_html_(self) -> str:
        """How Jupyter shows it."""
        from sparksim.report import notebook_frame, runs_page

        return notebook_frame(runs_page("Result", {"simulated": self}))

    @cached_property
    def start(self) -> float:
        """When the first job was submitted."""
        return min((job.submitted for job in self.jobs if job.submitted is not None), default=0.0)

    @cached_property
    def end(self) -> float:
        return round(self.start + self.makespan, 6)

    @property
    def stuck(self) -> bool:
        return any(job.status == "stuck" for job in self.jobs)

    @cached_property
    def core_seconds(self) -> float:
        """The cores held, busy or not, over the makespan."""
        return self._held(self.start, self.end)

    @property
    def held_core_seconds(self) -> float:
        """What is paid for: the cores held from the application's start until it stops."""
        return self._held(0, self.end + self.stops_after)

    def _held(self, start: float, end: float) -> float:
        held = (
            (e.cores, max(e.added, start), end if e.removed is None else min(e.removed, end)) for e in self.executors
        )
        return round(float(sum(cores * max(0.0, until - since) for cores, since, until in held)), 6)

    def job_statuses(self) -> dict[str, str]:
        """By name. A name that ran several jobs has succeeded only if all did."""
        statuses: dict[str, str] = {}
        for job in self.jobs:
            for name in self.names_of(job):
                if job.status == "stuck" or statuses.get(name, "succeeded") == "succeeded":
                    statuses[name] = job.status
        return statuses | {name: "not run" for name in self.within if name not in statuses}

    def names_of(self, job: JobRow) -> tuple[str, ...]:
        """The names of the jobs that it is a part of, outermost first, and its own."""
        return *self.within.get(job.name, ()), job.name

    def first_submissions(self) -> dict[str, float]:
        """By name, of the jobs that were submitted."""
        jobs = reversed(self.jobs)
        return {name: job.submitted for job in jobs if job.submitted is not None for name in self.names_of(job)}

    def runs(self) -> list[JobRow]:
        """As `jobs`, but with one row for each run of an `all_of`, and for each query under adaptive execution."""
        runs: dict[object, list[JobRow]] = {}
        for place, job in enumerate(self.jobs):
            runs.setdefault(place if job.id is None else self.run_of.get(job.id, (job.name, job.id)), []).append(job)
        return [_as_one(key[0], jobs) if isinstance(key, tuple) else jobs[0] for key, jobs in runs.items()]

    def outcomes(self) -> Counter[str]:
        """Task ends by reason, as an event log counts them: Resubmitted is a second end."""
        counts = self._count_by("outcome")
        del counts[None]
        return counts + Counter({"Resubmitted": len(self.resubmitted)})

    def localities(self) -> Counter[str]:
        return self._count_by("locality")

    @property
    def num_speculative(self) -> int:
        return self._count_by("speculative")[True]

    @cached_property
    def _kinds_of_task(self) -> Counter[tuple[Any, ...]]:
        """In one pass, as a million rows do not fit in the processor's cache."""
        return Counter(map(itemgetter(*map(TaskRow._fields.index, _COUNTED)), self.tasks))

    def _count_by(self, column: str) -> Counter[Any]:
        counts: Counter[Any] = Counter()
        for kind, number in self._kinds_of_task.items():
            counts[kind[_COUNTED.index(column)]] += number
        return counts

    def json_chunks(self, **extra: Any) -> Iterator[bytes]:
        """JSON in pieces, so that a million tasks are never text all at once. An extra Result is nested."""
        totals = {"makespan": self.makespan, "core_seconds": self.core_seconds, "at_least": self.at_least}
        yield orjson.dumps(totals)[:-1]
        for name in ("jobs", "stages", "tasks", "executors"):
            rows = getattr(self, name)
            yield f',\n"{name}":['.encode()
            for start in range(0, len(rows), 10_000):
                batch = [dict(zip(row._fields, row, strict=True)) for row in rows[start : start + 10_000]]
                yield (b"," if start else b"") + orjson.dumps(batch)[1:-1]
            yield b"]"
        for name, value in ({"resubmitted": list(self.resubmitted)} | extra).items():
            yield f',\n"{name}":'.encode()
            yield from value.json_chunks() if isinstance(value, Result) else [orjson.dumps(value)]
        yield b"}"

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        data: dict[str, Any] = orjson.loads(b"".join(self.json_chunks()))
        return data


def job_time(result: Result) -> float:
    """The seconds of the makespan in which some job was running."""
    total, covered, end = 0.0, 0.0, result.end
    for start, stop in sorted(
        (job.submitted, end if job.finished is None else job.finished)
        for job in result.jobs
        if job.submitted is not None
    ):
        total += max(0.0, stop - max(start, covered))
        covered = max(covered, stop)
    return round(total, 6)
