"""The `expect` section: what a run should come to."""

from typing import Annotated, Literal, Self, get_args

from pydantic import Field, StringConstraints, model_validator

from sparksim.scenario.shapes import FIRST_ERROR, ListOf, Map, One, by_shape, choice
from sparksim.scenario.values import Count, Name, Problem, Seconds, Section

Status = Literal["succeeded", "failed", "cancelled", "stuck"]
Outcome = Literal[
    "Success",
    "ExceptionFailure",
    "FetchFailed",
    "ExecutorLostFailure",
    "TaskKilled",
    "TaskCommitDenied",
    "TaskResultLost",
    "Resubmitted",
]
Locality = Literal["PROCESS_LOCAL", "NODE_LOCAL", "NO_PREF", "RACK_LOCAL", "ANY"]


class Bounds(Section):
    min: float | None = None
    max: float | None = None

    @model_validator(mode="after")
    def _can_hold_and_can_fail(self) -> Self:
        if self.min is None and self.max is None:
            raise Problem("give min, max or both")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise Problem("min is above max; swap them")
        return self


class CountBounds(Bounds):
    min: Count | None = None
    max: Count | None = None


class TimeBounds(Bounds):
    min: Seconds | None = None
    max: Seconds | None = None


Number = Annotated[One[Count] | Map[CountBounds], by_shape("a number, or min and max")]
Span = Annotated[One[Seconds] | Map[TimeBounds], by_shape("a time, or min and max")]
Attempt = Annotated[str, StringConstraints(pattern=r"^[0-9]+\.[0-9]+(:[0-9]+)?$")]
Attempts = Annotated[One[Count] | Map[CountBounds] | ListOf[Attempt], by_shape("a number or a list")]


class Expect(Section):
    """What the run should come to. `sparksim run` exits 1 if it does not."""

    place = "under `expect`"
    jobs: Annotated[dict[Name, Annotated[Status, choice(*get_args(Status))]], FIRST_ERROR] = Field(default_factory=dict)
    makespan: Span | None = None
    stage_attempts: Attempts | None = Field(
        default=None, description="How many, or each in order as stage.attempt:tasks, such as 1.0:3."
    )
    skipped_stages: Number | None = None
    tasks: Number | None = Field(default=None, description="Launches.")
    speculative: Number | None = None
    outcomes: Annotated[dict[Annotated[Outcome, choice(*get_args(Outcome))], Number], FIRST_ERROR] = Field(
        default_factory=dict
    )
    locality: Annotated[dict[Annotated[Locality, choice(*get_args(Locality))], Number], FIRST_ERROR] = Field(
        default_factory=dict
    )
    executors_used: Number | None = Field(default=None, description="Executors that ran a task.")
    executors_removed: Number | None = Field(default=None, description="Executors gone by the last job's end.")
