"""The `faults` section. Each kind of fault is told by its first key."""

from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, Union

from pydantic import BeforeValidator, Discriminator, Field, Tag, model_validator

from sparksim.scenario.values import FIRST_ERROR, Count, Counts, Name, Positive, Problem, Seconds, Section, choice
from sparksim.support.errors import suggest


class TimedFault(Section):
    at: Seconds
    since_job: Name | None = Field(default=None, description="Counts `at` from this job's submission.")


class KillExecutor(TimedFault):
    """A crash, noticed at once, that counts against its tasks."""

    kill_executor: Name


class PreemptExecutor(TimedFault):
    """A loss that does not count against its tasks."""

    preempt_executor: Name


class SilenceExecutor(TimedFault):
    """It stops answering, and nobody is told."""

    silence_executor: Name


class DecommissionExecutor(TimedFault):
    decommission_executor: Name


class KillHost(TimedFault):
    kill_host: Name


class DecommissionHost(TimedFault):
    decommission_host: Name


class CancelJob(TimedFault):
    cancel_job: Name


class CancelGroup(TimedFault):
    cancel_group: Name
    future_jobs: bool = Field(default=False, description="Also refuse the group's later jobs.")


class CancelTag(TimedFault):
    cancel_tag: Name


class CancelStage(TimedFault):
    cancel_stage: Count


class CancelAll(TimedFault):
    cancel_all: Annotated[Literal["jobs"], choice("jobs")]


class KillTask(TimedFault):
    """Kills one launch, by its task id. It is retried, and not held against the task."""

    kill_task: Count


Queue = Literal["network", "backend", "results", "dag", "offers"]


class Delay(TimedFault):
    """Stalls a queue. While `offers` is delayed, a task's result is handled before its core is offered again."""

    delay: Annotated[Queue, choice("network", "backend", "results", "dag", "offers")]
    by: Seconds
    executor: Name | None = Field(default=None, description="Only this executor's messages or results.")

    @model_validator(mode="after")
    def _stalls_as_a_whole(self) -> Self:
        if self.executor is not None and self.delay not in ("network", "results"):
            raise Problem(f"{self.delay} can only be delayed as a whole; remove `executor`", "executor")
        return self


def _runs(value: Any) -> Any:
    if isinstance(value, str) and value.strip().lower() == "all":
        return "all"
    return value if isinstance(value, list | tuple | range) else [value]


Runs = Annotated[
    Annotated[Literal["all"], Tag("<all>")] | Annotated[tuple[Positive, ...], FIRST_ERROR, Tag("<list>")],
    Discriminator(lambda value: "<all>" if value == "all" else "<list>"),
]


class TaskFault(Section):
    """Strikes the tasks that compute an RDD, or `all` tasks."""

    partition: Counts | None = None
    host: Name | None = None
    executor: Name | None = None
    runs: Annotated[Runs, BeforeValidator(_runs, json_schema_input_type=Runs | Positive)] = Field(
        default=(1,), description="Which of a partition's launches, counted from 1 over the whole application."
    )

    @classmethod
    def refuse(cls, key: str, data: dict[str, Any]) -> None:
        if key == "at":
            raise Problem("a fault on tasks strikes launches, not at a time; remove `at`, and pick them by `runs`", key)
        super().refuse(key, data)


class FailTask(TaskFault):
    fail_task: Name
    after: Seconds | None = Field(default=None, description="It throws after this long, or when its time is up.")
    fatal: bool = Field(default=False, description="Spark does not retry it, as when a result cannot be serialised.")


class FailFetch(TaskFault):
    fail_fetch: Name
    map: Count = Field(default=0, description="The map output that cannot be read.")
    source: Name | None = Field(default=None, description="Whose output, if the task reads several shuffles.")
    after: Seconds | None = Field(default=None, description="It fails after this long, or `fetch_failure_delay`.")


class SlowTask(TaskFault):
    slow_task: Name
    time: Seconds


KINDS: dict[str, type[TimedFault | TaskFault]] = {
    "kill_executor": KillExecutor,
    "preempt_executor": PreemptExecutor,
    "silence_executor": SilenceExecutor,
    "decommission_executor": DecommissionExecutor,
    "kill_host": KillHost,
    "decommission_host": DecommissionHost,
    "cancel_job": CancelJob,
    "cancel_group": CancelGroup,
    "cancel_tag": CancelTag,
    "cancel_stage": CancelStage,
    "cancel_all": CancelAll,
    "kill_task": KillTask,
    "delay": Delay,
    "fail_task": FailTask,
    "fail_fetch": FailFetch,
    "slow_task": SlowTask,
}
_KIND_OF: dict[type, str] = {kind: key for key, kind in KINDS.items()}


def kind_of(fault: object) -> str:
    """The key that names a fault's kind. The value under that key is its target."""
    if not isinstance(fault, dict | Section):
        raise Problem("expected a fault, such as {kill_executor: 1, at: 3s}")
    if type(fault) in _KIND_OF:
        return _KIND_OF[type(fault)]
    keys = list(fault if isinstance(fault, dict) else type(fault).model_fields)
    kinds = [key for key in keys if key in KINDS]
    if len(kinds) > 1:
        raise Problem(f"one entry cannot be both {kinds[0]} and {kinds[1]}; give each its own", kinds[1])
    if not kinds:
        shared = {name for kind in KINDS.values() for name in kind.model_fields}
        odd = [key for key in keys if key not in shared][:1]
        raise Problem(f"unknown kind of fault; {suggest(str(odd[0]) if odd else '', KINDS)}", *odd)
    return str(kinds[0])


def target_of(fault: TimedFault | TaskFault) -> Any:
    return getattr(fault, kind_of(fault))


def executor_of(fault: TimedFault | TaskFault) -> str | None:
    return next((value for key, value in fault if key.endswith("executor") and value is not None), None)


def _checked(fault: Any) -> Any:
    kind_of(fault)
    return fault


_TAGGED: Any = Union[tuple(Annotated[kind, Tag(f"<{key}>")] for key, kind in KINDS.items())]  # noqa: UP007
if TYPE_CHECKING:
    Fault = TimedFault | TaskFault
else:
    Fault = Annotated[_TAGGED, Discriminator(lambda fault: f"<{kind_of(fault)}>"), BeforeValidator(_checked)]
