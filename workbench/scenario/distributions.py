"""Times that are drawn: a partition's, or the gap between things that recur."""

import math
from itertools import repeat
from random import Random
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from sparksim.scenario import limits
from sparksim.scenario.shapes import Map, One, by_shape, choice
from sparksim.scenario.values import Problem, Seconds, Section


class Uniform(Section):
    min: Seconds
    max: Seconds


class Normal(Section):
    mean: Seconds
    stddev: Seconds

    def draw(self, random: Random) -> float:
        return random.normalvariate(self.mean, self.stddev)


class Lognormal(Section):
    median: Seconds
    sigma: float = Field(ge=0, le=20)

    def draw(self, random: Random) -> float:
        return self.median * math.exp(random.normalvariate(0, self.sigma))


class Exponential(Section):
    mean: Seconds

    def draw(self, random: Random) -> float:
        return self.mean * random.expovariate(1)


class Pareto(Section):
    min: Seconds
    alpha: float = Field(ge=0.1)

    def draw(self, random: Random) -> float:
        return self.min * random.paretovariate(self.alpha)


class Distribution(Section):
    """A time that is drawn from the seed."""

    uniform: Uniform | None = None
    normal: Normal | None = None
    lognormal: Lognormal | None = None
    exponential: Exponential | None = None
    pareto: Pareto | None = None
    per: Annotated[Literal["partition", "launch"], choice("partition", "launch")] = Field(
        default="partition", description="`launch` draws an RDD's time again for each copy and retry of a task."
    )

    @model_validator(mode="after")
    def _exactly_one(self) -> Self:
        if sum(isinstance(shape, Section) for _, shape in self) != 1:
            shapes = (name for name in type(self).model_fields if name != "per")
            raise Problem(f"name exactly one distribution: {', '.join(shapes)}")
        if self.uniform and self.uniform.min > self.uniform.max:
            raise Problem("min is above max; swap them", "uniform")
        return self

    def scaled(self, factor: float) -> Self:
        """One whose times are so many times as long."""
        name, shape = next((name, shape) for name, shape in self if isinstance(shape, Section))
        times = {key: value for key, value in shape if key not in ("sigma", "alpha")}
        longer = {key: min(round(value * factor, 6), limits.SECONDS) for key, value in times.items()}
        return self.model_copy(update={name: shape.model_copy(update=longer)})

    def draws(self, random: Random, count: int) -> list[float]:
        if uniform := self.uniform:  # its times are within the limits already
            least, span, share = uniform.min, uniform.max - uniform.min, random.random
            return [least + span * share() for _ in range(count)]
        draw = next(shape for _, shape in self if shape is not None).draw
        times = map(draw, repeat(random, count))
        return [time if 0 <= time <= limits.SECONDS else min(max(time, 0), limits.SECONDS) for time in times]


def _of_no_task(gap: Any) -> Any:
    if isinstance(gap, Distribution) and gap.per == "launch":
        raise Problem("only an RDD's `time` is drawn per launch; remove this", "per")
    return gap


Gap = Annotated[One[Seconds] | Map[Distribution], by_shape("a time or a distribution"), AfterValidator(_of_no_task)]


def draw_gap(gap: float | Distribution, random: Random) -> float:
    return gap.draws(random, 1)[0] if isinstance(gap, Distribution) else gap
