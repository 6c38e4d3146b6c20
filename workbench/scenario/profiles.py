"""The `profiles` section: what the tasks of some stages need, where that differs from the settings."""

import re
from typing import Annotated, Self

from pydantic import Field, model_validator

from sparksim.policies.conf import LEAST_SHARE, MAX_DEVICES
from sparksim.policies.resources import CORES, CPUS
from sparksim.policies.settings import RESOURCE_NAME
from sparksim.scenario import limits
from sparksim.scenario.shapes import FIRST_ERROR
from sparksim.scenario.values import WHOLE, Name, Problem, Section

# What a profile in Spark can ask for an executor beside its cores and custom resources.
MEMORY = ("memory", "memoryOverhead", "offHeap", "pyspark.memory")
_MOST_RESOURCES = 20


class Profile(Section):
    """A resource profile, which an RDD names to have its stage run with it."""

    place = "in a profile"
    task: Annotated[dict[Name, Annotated[float, Field(ge=LEAST_SHARE, le=limits.CORES)]], FIRST_ERROR] = Field(
        default_factory=dict,
        max_length=_MOST_RESOURCES,
        description="What each task takes: `cpus`, and custom resources such as `gpu`.",
    )
    executor: Annotated[dict[Name, Annotated[int, Field(ge=1, le=limits.CORES), WHOLE]], FIRST_ERROR] = Field(
        default_factory=dict,
        max_length=_MOST_RESOURCES,
        description="What each of its own executors has: `cores`, and custom resources.",
    )

    @model_validator(mode="after")
    def _known_resources(self) -> Self:
        for side, requests, cores in ("task", self.task, CPUS), ("executor", self.executor, CORES):
            for name, amount in requests.items():
                if name in MEMORY:
                    raise Problem("memory decides nothing that is modelled; leave it out", side, name)
                if name != cores and name.lower() in (CPUS, CORES, "cpu", "core"):
                    raise Problem(f"under `{side}` this is called `{cores}`", side, name)
                if not re.fullmatch(RESOURCE_NAME, name):
                    raise Problem("a resource's name has only letters, digits, _, / and -", side, name)
                if name != cores and amount > MAX_DEVICES:
                    raise Problem(f"this is past the limit of {MAX_DEVICES:,}", side, name)
        return self
