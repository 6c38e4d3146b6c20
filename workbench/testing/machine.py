"""A hypothesis state machine that drives one application a step at a time."""

import sys
from collections.abc import Sequence
from typing import Any, ClassVar, TypeVar, get_args

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from sparksim.actors.runtime import Gate
from sparksim.checking.invariant import Invariant
from sparksim.checking.invariants import INVARIANTS
from sparksim.scenario import Scenario
from sparksim.scenario.faults import LOSSES, ON_TASKS, Queue
from sparksim.simulation import Simulation
from sparksim.testing.strategies import workloads

T = TypeVar("T")

# Picks one of whatever there is at the time, counting round.
_WHICH = st.integers(0, 7)
_MOST_JOBS = _MOST_JOINS = 4


class SchedulerMachine(RuleBasedStateMachine):
    """Interleaves jobs, deliveries, stalls, faults, new executors and time. At the end it heals, and all jobs must end.

    A subclass may override `build`, `workloads` and `checks`, and add rules and invariants that use `simulation`.
    """

    workloads: ClassVar[st.SearchStrategy[Scenario]] = workloads()
    checks: ClassVar[Sequence[type[Invariant]]] = INVARIANTS

    def __init__(self) -> None:
        super().__init__()
        self.held: list[Gate] = []
        self._started = False
        self._jobs: list[str] = []
        self._joins = 0
        self._outer_error = sys.exception()

    def build(self, scenario: Scenario) -> Simulation:
        return Simulation(scenario)

    @initialize(data=st.data())
    def start(self, data: st.DataObject) -> None:
        """The workload's first job is submitted now. The others are kept for `submit`."""
        self.workload = data.draw(type(self).workloads, label="workload")
        self.simulation = self.build(self.workload.replace(jobs=(), expect={}, check=False))
        self.checker = self.simulation.check(self.checks)
        self._started = True
        self.submit(0)
        self.simulation.advance_by(0)

    def teardown(self) -> None:
        if not self._started:
            return
        with self.simulation:
            if sys.exception() is not self._outer_error:  # a rule has failed, or hypothesis gave up
                return
            while self.held:
                self.held.pop().release()
            if not self.simulation.env.master.is_local:
                self.simulation.add_executor()
            self.simulation.run()

    @precondition(lambda self: len(self._jobs) < _MOST_JOBS)
    @rule(job=_WHICH)
    def submit(self, job: int) -> None:
        self._jobs.append(name := f"job{len(self._jobs)}")
        self.simulation.submit(_pick(self.workload.jobs, job), name=name, at=self.simulation.now, after=(), delay=0)

    @rule(job=_WHICH)
    def cancel(self, job: int) -> None:
        if job < len(self._jobs) - 1:  # never the last, or there would soon be nothing to test
            self.simulation.cancel(self._jobs[job])

    @rule(messages=st.integers(1, 8))
    def deliver(self, messages: int) -> None:
        """Hands over messages that are due, one at a time. With none due, plays the next event."""
        dispatcher = self.simulation.env.dispatcher
        with self.checker:
            for _ in range(messages):
                if not dispatcher.deliver_one():
                    dispatcher.run(steps=1)

    @rule(seconds=st.sampled_from([0.1, 0.25, 0.5, 1, 3]))
    def advance(self, seconds: float) -> None:
        self.simulation.advance_by(seconds)

    @rule(queue=st.sampled_from(get_args(Queue)), executor=st.none() | _WHICH)
    def hold(self, queue: Queue, executor: int | None) -> None:
        executors = self.simulation.executors
        one = _pick(executors, executor).id if executors and executor is not None else None
        gate = self.simulation.faults.gate(queue, one)
        gate.hold()
        self.held.append(gate)

    @precondition(lambda self: self.held)
    @rule(which=_WHICH)
    def release(self, which: int) -> None:
        self.held.pop(which % len(self.held)).release()

    @rule(kind=st.sampled_from(ON_TASKS), rdd=_WHICH, partition=_WHICH)
    def fail(self, kind: str, rdd: int, partition: int) -> None:
        """Spoils one of the next launches of a partition."""
        rdds = [r for r in self.simulation.rdds.values() if r.partitions and (kind != "fail_fetch" or r.shuffles())]
        if rdds:
            target = _pick(rdds, rdd)
            fault: dict[str, Any] = {kind: target.name, "partition": partition % target.partitions, "runs": 1 + rdd % 2}
            self.simulation.inject(fault | ({"time": 6} if kind == "slow_task" else {}))

    @precondition(lambda self: self.simulation.executors and not self.simulation.env.master.is_local)
    @rule(how=st.sampled_from(LOSSES), executor=_WHICH)
    def kill(self, how: str, executor: int) -> None:
        victim = _pick(self.simulation.executors, executor)
        self.simulation.inject({how: victim.host if how.endswith("_host") else victim.id})

    @precondition(lambda self: self._joins < _MOST_JOINS and not self.simulation.env.master.is_local)
    @rule(host=st.sampled_from([None, "host-1"]))
    def join(self, host: str | None) -> None:
        self._joins += 1
        self.simulation.add_executor(host=host)


def _pick(options: Sequence[T], which: int) -> T:
    return options[which % len(options)]
