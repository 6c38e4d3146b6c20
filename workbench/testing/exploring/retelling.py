"""Turning a path of steps back into times, which makes it an ordinary scenario."""

from collections import Counter
from contextlib import suppress
from typing import Any

from sparksim import messages as m
from sparksim.checking.invariant import InvariantViolation
from sparksim.checking.observer import on
from sparksim.scenario import Scenario
from sparksim.scenario import faults as f
from sparksim.testing.exploring.expansion import Path
from sparksim.testing.exploring.steps import TASK_ENDS, Ground, Queue, SearchStep, World, abstraction
from sparksim.testing.faults import KINDS, LONGEST_DELAY
from sparksim.testing.trial import FuzzTrial

# Microseconds from step to step. A slow pace gives plainer times, but may let a timer in. The last is the search's own.
_PACES = 1_000_000, 100_000, 20_000, 2_000, 2


def retell(ground: Ground, path: Path, wanted: InvariantViolation | str) -> tuple[Scenario, FuzzTrial] | None:
    """A scenario in which that invariant breaks, or the known defect of that name is met, and how it ran."""
    for by_id in (False, True):
        for pace in _PACES:
            scenario = _Teller(World(ground, pace), by_id).tell(path, as_timed=pace == _PACES[-1])
            if _shows(trial := ground.subject.run(scenario), wanted):
                for task_id in sorted(scenario.offer_order.keys() - ground.scenario.offer_order.keys()):
                    plainer = scenario.replace(
                        offer_order={k: v for k, v in scenario.offer_order.items() if k != task_id}
                    )
                    if _shows(other := ground.subject.run(plainer), wanted):
                        scenario, trial = plainer, other
                return scenario, trial
    return None


def _shows(trial: FuzzTrial, wanted: InvariantViolation | str) -> bool:
    return wanted in trial.defects if isinstance(wanted, str) else trial.repeats(wanted)


class _Teller:
    """A fault names its launch by RDD, partition and run. With `by_id` it gives the id, which no cache can blur."""

    def __init__(self, world: World, by_id: bool) -> None:
        self._world = world
        self._clock = world.clock
        self._by_id = by_id
        self._runs: Counter[tuple[str, int]] = Counter()
        # By task id, for each launch that no step has ended: how to name it, and when it started.
        self._unended: dict[int, tuple[str, dict[str, Any], int]] = {}
        # By task id, with how each would fail. The others keep the times that the scenario's own faults give them.
        self._endless: dict[int, tuple[m.LaunchTask, m.TaskEndReason | None]] = {}
        self._held_since: dict[Queue, int] = {}
        self._faults: list[f.Fault] = []
        world.checker.watch(self)

    @on(m.LaunchTask)
    def _started(self, task: m.LaunchTask) -> None:
        """It is seen on its way to the backend, and again as it reaches its executor."""
        assert task.binary is not None
        name = task.binary.rdd.name
        self._runs[name, task.partition] += task.task_id not in self._unended
        aim = {"partition": (task.partition,), "runs": (self._runs[name, task.partition],)}
        known = self._unended.get(task.task_id) or (
            ("all", {"task": task.task_id - self._world.first_task_id}) if self._by_id else (name, aim)
        )
        self._unended[task.task_id] = known[0], known[1], self._clock.now

    @on(m.Message)
    def _look(self, _: object = None) -> None:
        """A task can start and be cut off within one step."""
        for task_id, run in self._world.running().items():
            self._endless.setdefault(task_id, (run.task, run.failure))

    def tell(self, path: Path, *, as_timed: bool) -> Scenario:
        world, reading = self._world, abstraction()
        with world.simulation, suppress(InvariantViolation):
            for step in path:
                if not as_timed and step is not path[0]:
                    step = step._replace(at=world.time_of(step, world.fingerprint(reading), reading))
                self._note(step)
                world.take(step)
                self._look()
        for queue in list(self._held_since):
            self._release(queue, m.NEVER)
        for task, failure in (each for task_id, each in self._endless.items() if task_id in self._unended):
            self._end(SearchStep("end", at=self._clock.now + LONGEST_DELAY * m.SECOND), task, failure)
        scenario = world.ground.scenario
        orders = {task_id: order for step in path for task_id, order in step.orders}
        return scenario.replace(faults=(*scenario.faults, *self._faults), offer_order=scenario.offer_order | orders)

    def _note(self, step: SearchStep) -> None:
        at = step.at or 0
        for queue in step.holds:
            self._release(queue, at)
            self._held_since[queue] = max(self._clock.now, at - self._world.pace // 2)
        if step.kind in TASK_ENDS and (run := self._world.running().get(step.target)):
            self._end(step, run.task, run.failure)
        elif step.kind == "release":
            self._release(step.target, at)
        elif step.kind in KINDS and step.kind not in TASK_ENDS:
            step = step._replace(target=step.target - self._world.first_task_id) if step.kind == "kill_task" else step
            self._faults.append(self._world.timed_fault(step))

    def _end(self, step: SearchStep, task: m.LaunchTask, failure: m.TaskEndReason | None) -> None:
        name, aim, started = self._unended.pop(task.task_id)
        seconds = ((step.at or 0) - started) / m.SECOND
        if step.source or isinstance(failure, m.FetchFailed):
            source, index = step.source or self._source(task, failure)
            self._faults.append(f.FailFetch(fail_fetch=name, source=source, map=index, after=seconds, **aim))
        elif step.kind == "end":
            self._faults.append(f.SlowTask(slow_task=name, time=seconds, **aim))
        else:
            self._faults.append(f.KINDS[step.kind](**{step.kind: name, "after": seconds, **aim}))

    def _source(self, task: m.LaunchTask, failure: Any) -> tuple[str, int]:
        """Its source is really gone. The fault only says when that is noticed."""
        assert task.binary is not None
        shuffle = next(each for each in task.binary.rdd.stage_shuffles() if each.shuffle_id == failure.shuffle_id)
        return shuffle.rdd.name, failure.map_index

    def _release(self, queue: Queue, at: int) -> None:
        if (since := self._held_since.pop(queue, None)) is not None:
            seconds = min((at - since) / m.SECOND, LONGEST_DELAY)
            self._faults.append(f.Delay(delay=queue[0], executor=queue[1], at=since / m.SECOND, by=seconds))
