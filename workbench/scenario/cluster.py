"""The `cluster` section."""

from typing import Annotated

from pydantic import AfterValidator, Field

from sparksim.policies import Master
from sparksim.scenario import limits
from sparksim.scenario.values import LIST, ONE, Name, Names, Seconds, Section, by_shape

Cores = Annotated[int, Field(ge=1, le=limits.CORES)]
ExecutorCount = Annotated[int, Field(ge=0, le=limits.EXECUTORS)]


def _known_master(text: str) -> str:
    Master.parse(text)
    return text


class Executors(Section):
    """One executor, or `count` alike."""

    count: ExecutorCount = 1
    id: Name | None = None
    host: Name | None = None
    rack: Name | None = None
    cores: Cores | None = None
    slowdown: float = Field(default=1, gt=0, le=1e6, description="Its tasks take this many times as long.")
    joins: Seconds = Field(default=0, description="When it registers.")


class Grant(Section):
    startup: Seconds | None = None
    id: Name | None = None
    host: Name | None = None


class OnDemand(Section):
    """The cluster manager grants requests and replaces lost executors."""

    startup: Seconds = Field(default=0, description="From a request to the executor's registration.")
    capacity: ExecutorCount = Field(default=limits.EXECUTORS, description="The most executors at once.")
    grants: tuple[Grant, ...] = Field(default=(), description="The first executors to be granted, in order.")


class Cluster(Section):
    master: Annotated[str, AfterValidator(_known_master)] | None = Field(
        default=None, description="standalone, yarn, k8s or local[N]."
    )
    cores: Cores | None = Field(default=None, description="Per executor, unless one says otherwise.")
    executors: (
        Annotated[
            Annotated[ExecutorCount, ONE] | Annotated[tuple[Executors, ...], LIST],
            by_shape("a number, or a list with an entry for each executor or group"),
        ]
        | None
    ) = None
    racks: dict[Name, Names] = Field(default_factory=dict, description="The hosts in each rack.")
    on_demand: OnDemand | None = None
    latency: Seconds = Field(default=0, description="One way, between the driver and an executor.")
    revive_phase: Seconds = Field(default=0, description="When the first of the periodic offer rounds comes.")
    fetch_failure_delay: Seconds = Field(default=0, description="How long a task tries to reach a lost output.")
    kill_delay: Seconds = Field(default=0, description="How long a task takes to notice a kill with no interrupt.")
