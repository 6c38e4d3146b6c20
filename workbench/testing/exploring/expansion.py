"""A worker's part of the search: going back to known states, and trying steps from them."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from sparksim.checking.invariant import InvariantViolation
from sparksim.support.collector import collecting_seldom
from sparksim.support.forking import fork
from sparksim.testing.exploring import choices
from sparksim.testing.exploring.fingerprint import Abstraction, Fingerprint
from sparksim.testing.exploring.steps import Ground, SearchStep, World, abstraction
from sparksim.testing.search import SearchError

Path = tuple[SearchStep, ...]
# With many executors a step has countless variants, so past this many the rest wait for a later turn.
_MOST_AT_ONCE = 48
UNREPEATABLE = (
    "a policy or subclass must keep its state on `self`, not in its class, a global or an enclosing function, "
    "and may draw only from a `random.Random` of its own with a fixed seed"
)
_DIVERGED = f"the same steps led to two different states; {UNREPEATABLE}"


class Lead(NamedTuple):
    """A state, as the path that first reached it, and steps that are yet to be tried from it."""

    path: Path
    fingerprint: Fingerprint
    steps: tuple[SearchStep, ...]


class RunOutcome(NamedTuple):
    """How a run ended."""

    # The name and status of each job.
    jobs: tuple[tuple[str, str], ...]
    # The known defects of Spark's that it met.
    defects: tuple[str, ...]


class Arrival(NamedTuple):
    """Where a step led."""

    step: SearchStep
    fingerprint: Fingerprint | None = None
    # None if the state was only passed through, to see how the run ends.
    steps: tuple[SearchStep, ...] | None = None
    outcome: RunOutcome | None = None
    violation: InvariantViolation | None = None


def expand(ground: Ground, leads: Sequence[Lead]) -> list[tuple[list[Arrival], list[SearchStep]]]:
    """For each lead: where its steps led, and the variants of them that are still to be tried."""
    shared = takewhile(lambda steps: len(set(steps)) == 1, zip(*(lead.path for lead in leads), strict=False))
    trunk, reading = [steps[0] for steps in shared], abstraction()
    with collecting_seldom(), (base := World(ground)).simulation:
        _retrace(base, trunk)
        return [_follow(fork(base), lead.path[len(trunk) :], lead, reading) for lead in leads]


def _retrace(world: World, way: Sequence[SearchStep]) -> None:
    try:
        for step in way:
            world.take(step)
    except InvariantViolation as violation:
        raise SearchError(_DIVERGED) from violation


def _follow(world: World, way: Path, lead: Lead, reading: Abstraction) -> tuple[list[Arrival], list[SearchStep]]:
    arrivals, later, steps = [], [], list(lead.steps)
    with world.simulation:
        _retrace(world, way)
        if world.ground.own_parts and lead.path and world.fingerprint(reading) != lead.fingerprint:
            raise SearchError(_DIVERGED)
        for number, step in enumerate(steps, 1):  # its variants join the list
            is_last = number == len(steps)
            with (twin := world if is_last else fork(world)).simulation:
                for found in _try(twin, step, lead.fingerprint, reading):
                    if isinstance(found, Arrival):
                        arrivals.append(found)
                    elif found.faults == step.faults and len(steps) < _MOST_AT_ONCE and not is_last:
                        steps.append(found)
                    else:
                        later.append(found)
    return arrivals, later


def _try(world: World, step: SearchStep, before: Fingerprint, reading: Abstraction) -> Iterator[Arrival | SearchStep]:
    after = None
    try:
        if step.at is None and step.kind == "wait":
            world.wait(before, reading)
            step = step._replace(at=world.now)
        else:
            step = step._replace(at=world.time_of(step, before, reading) if step.at is None else step.at)
            if not world.take(step):
                return
        if not choices.stalls_in_vain(world, step):
            after = world.fingerprint(reading)
    except InvariantViolation as violation:
        yield Arrival(step._replace(at=world.now) if step.at is None else step, violation=violation)
        return
    yield from choices.variants(world, step, before, after)
    if after:
        arrival = Arrival(step, after, tuple(choices.next_steps(world, after)))
        yield _ended(world, arrival) if world.at_rest else arrival
        if step.kind == "wait" and not (world.simulation.closed or world.running()):
            yield from _left_alone(world, step, reading)


def _left_alone(world: World, step: SearchStep, reading: Abstraction) -> Iterator[Arrival]:
    """Waits could go round in a circle of known states, and then no run would come to the end at which a hang shows."""
    try:
        world.play_on()
        if world.at_rest:
            yield _ended(world, Arrival(step, world.fingerprint(reading)))
    except InvariantViolation as violation:
        yield Arrival(step, violation=violation)


def _ended(world: World, arrival: Arrival) -> Arrival:
    result, violation = world.ground.subject.finish(world.simulation, world.checker)
    jobs = tuple(result.job_statuses().items()) if result else ()
    return arrival._replace(outcome=RunOutcome(jobs, tuple(sorted(world.checker.defects))), violation=violation)
