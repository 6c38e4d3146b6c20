"""What a history keeps about each launch, stage attempt, job and executor. Times are microseconds."""

from dataclasses import dataclass, field
from functools import cached_property
from statistics import median_low
from typing import Literal, NamedTuple

from sparksim import messages as m
from sparksim.messages import NEVER

# A task straggles if it takes this many times the median of its stage. It is Spark 3.5's bar for speculation.
STRAGGLER_FACTOR = 1.5

# `overtaken` lost the race to another copy. `useful` includes what was still running when its job was cancelled.
Fate = Literal["useful", "failed", "overtaken"]


def known_as(noun: str, number: int | None, name: str, more: object = "") -> str:
    """The name and what more is known, in brackets. A name made up for a log, which repeats the number, is left out."""
    parts = [part for part in ("" if name == f"{noun}-{number}" else name, str(more)) if part]
    return f" ({', '.join(parts)})" if parts else ""


def status_word(status: str, *, recorded: bool) -> str:
    """A job with no end in a log was not stuck: the log was cut, or is still being written."""
    return "unfinished" if recorded and status == "stuck" else status


class Metrics(NamedTuple):
    """What a launch read, and what it lost time to."""

    rows: int = 0
    bytes: int = 0
    rows_written: int = 0
    # The time that a scenario gives its partition.
    work: int = 0
    gc: int = 0
    fetch_wait: int = 0
    spilled: int = 0
    spilled_on_disk: int = 0
    out_of_memory: bool = False


@dataclass(eq=False, slots=True)
class Launch:
    task: m.LaunchTask
    attempt: "Attempt"
    # When it joined the queue.
    ready: int
    # The launch of the same partition before it, in any attempt of the stage.
    previous: "Launch | None"
    ended: int = NEVER
    reason: m.TaskEndReason | None = None
    fate: Fate = "useful"
    # How much of its time goes to making again what was made before and lost.
    redo: int = 0
    review: m.SpeculationReviewed | None = None
    # As a log gives them.
    metrics: Metrics | None = None

    @property
    def started(self) -> int:
        return self.task.launch_time

    @property
    def took(self) -> int:
        return self.ended - self.started

    @property
    def partition(self) -> int | None:
        """None if the log does not say."""
        return self.task.partition if self.task.partition >= 0 else None

    @property
    def original(self) -> "Launch":
        """Itself, or the launch that it is a speculative copy of. Earlier copies may lie between the two."""
        launch = self
        while launch.task.speculative and launch.previous:
            launch = launch.previous
        return launch

    @property
    def succeeded(self) -> bool:
        return isinstance(self.reason, m.Success)

    @property
    def redone_by(self) -> int:
        return min(self.started + self.redo, self.ended)


class Decline(NamedTuple):
    """Alike refusals at one moment. A large idle cluster makes too many to keep an event for each."""

    time: int
    cause: m.DeclineCause
    allowed: m.TaskLocality
    # When the locality wait runs out. In a recorded run, when the slot stopped being passed over.
    until: int | None
    executors: list[str]


@dataclass(eq=False)
class Attempt:
    info: m.StageInfo
    job_id: int
    pool: str | None
    submitted: int
    # Its submission and its end as places in the order of events, which tell apart what shares an instant.
    opened: int
    closed: int = NEVER
    finished: int = NEVER
    error: str | None = None
    # When its task set reached the TaskScheduler, and when and why that stopped launching.
    added: int = NEVER
    zombie: int = NEVER
    zombie_cause: m.ZombieCause | None = None
    launches: list[Launch] = field(default_factory=list)
    # The launch whose end came last before the attempt's own.
    last_ended: Launch | None = None
    requeued: list[int] = field(default_factory=list)
    # When an older attempt finished one of its partitions for it. In a recorded run, a task that the log lacks.
    relieved: list[int] = field(default_factory=list)
    declines: list[Decline] = field(default_factory=list)

    @property
    def stage_id(self) -> int:
        return self.info.stage_id

    @property
    def label(self) -> str:
        return f"{self.info.stage_id}.{self.info.attempt}"


@dataclass(eq=False)
class StageHistory:
    info: m.StageInfo
    attempts: list[Attempt] = field(default_factory=list)

    @cached_property
    def median(self) -> int | None:
        """Of its successful launches. Read it only once the run is over."""
        times = [each.ended - each.started for attempt in self.attempts for each in attempt.launches if each.succeeded]
        return median_low(times) if times else None


@dataclass(eq=False)
class JobHistory:
    name: str
    submitted: int
    started: int = NEVER
    finished: int = NEVER
    status: str = "stuck"
    error: str | None = None
    stage_ids: tuple[int, ...] = ()
    barrier_checks: list[m.BarrierCheckFailed] = field(default_factory=list)


class Outage(NamedTuple):
    """A time in which an executor was registered and not offered."""

    since: int
    until: int
    cause: str


@dataclass(eq=False)
class ExecutorHistory:
    id: str
    host: str
    cores: int
    profile: int
    # For tasks of its own profile.
    slots: int
    added: int
    removed: int = NEVER
    loss: m.ExecutorLossReason | None = None
    died: m.ExecutorDied | None = None
    outages: list[Outage] = field(default_factory=list)
    launches: list[Launch] = field(default_factory=list)
    kept: list[m.ExecutorKept] = field(default_factory=list)
