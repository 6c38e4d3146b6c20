"""A simulation in which no task ends by itself, and the steps by which the explorer moves it on.

Each step happens at a real time on the real actors, so any sequence of steps is a run that a scenario can repeat.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal, NamedTuple, cast

from sparksim import messages as m
from sparksim.actors import ExecutorBackend, TaskScheduler, TaskSetManager
from sparksim.actors.cluster.task_runner import OUT_OF_MEMORY, TaskRun
from sparksim.actors.runtime import Gate, Phase, Timer, address
from sparksim.checking.invariant import InvariantViolation
from sparksim.checking.observer import on
from sparksim.policies import settings
from sparksim.scenario import Scenario
from sparksim.scenario import faults as f
from sparksim.simulation import Simulation
from sparksim.support.forking import fork, shared
from sparksim.testing.exploring.abstraction import ENDLESS, HORIZON, RULES
from sparksim.testing.exploring.fingerprint import Abstraction, Fingerprint, Reader, Rule, is_users
from sparksim.testing.exploring.naming import Naming
from sparksim.testing.faults import KINDS, LONGEST_DELAY, Faults, cancellations
from sparksim.testing.trial import FuzzSubject

# A queue that can be stalled, and the executor whose part of it is meant.
Queue = tuple[f.Queue, str | None]
# The id of the first task that a round launches, and the executors that it offers first.
OfferOrder = tuple[int, tuple[str, ...]]

# A late step comes this many paces before the next timer, which leaves room for the steps after it.
_MARGIN = 50
# While time passes, the state is read after so many periodic checks, and later only after one that launched a task.
_CHECKS_READ = 20
# A wait ends after so many, if a task is running and no timer is to come.
_MOST_CHECKS = 1000
TASK_ENDS = ("end", "fail_task", "fail_fetch", "out_of_memory")


class SearchStep(NamedTuple):
    # `start`, `end` for a task, `wait` for the next timer, `release` for a stalled queue, or a kind of fault.
    kind: str
    # The id of the task that it ends, the queue that it releases, or the target of its fault.
    target: Any = None
    # For a failed fetch: the RDD that wrote the shuffle, and the map output.
    source: tuple[str, int] | None = None
    # The queues that stall from just before it.
    holds: tuple[Queue, ...] = ()
    orders: tuple[OfferOrder, ...] = ()
    # It comes just before the next timer or periodic offer is due, and not just after the last step.
    late: Literal["timer", "offer"] | None = None
    # Its time, once that is known.
    at: int | None = None

    @property
    def faults(self) -> int:
        return (self.kind in KINDS) + len(self.holds)


# It plays up to the first job's submission, so that a fault or a stall can come before that.
START = SearchStep("start", at=0)


@shared
class Ground:
    """What all the states of one search have in common."""

    def __init__(self, scenario: Scenario, subject: FuzzSubject, faults: Faults, *, reductions: bool = True) -> None:
        self.scenario = scenario
        self.subject = subject
        self.faults = faults
        self.reductions = reductions
        self.own_parts = subject.build is not Simulation or bool(scenario.plugins.model_fields_set)
        self.own_invariants = any(map(is_users, subject.invariants))


class _Round(NamedTuple):
    task_id: int
    # The executors with a free core, in the order in which they were offered.
    order: tuple[str, ...]
    served: set[str]


class World:
    """`pace` is the microseconds from one step to the next."""

    def __init__(self, ground: Ground, pace: int = 2) -> None:
        self.ground = ground
        self.pace = pace
        self.simulation, self.checker = ground.subject.start(ground.scenario)
        self.env = self.simulation.env
        self.clock = self.env.dispatcher
        self.tick: int = self.env.conf[settings.REVIVE_INTERVAL]
        workload = self.simulation.cluster_manager.plan.workload
        workload.duration_model, workload.fetch_failure_delay = _endless, ENDLESS
        self._naming = Naming(
            self.simulation,
            reductions=ground.reductions,
            own_parts=ground.own_parts,
            own_invariants=ground.own_invariants,
        )
        self._scheduler = cast(TaskScheduler, self.env.inbox(address.TASK_SCHEDULER).actor)
        rounds = self._scheduler.rounds
        self.first_task_id = rounds.first_task_id = rounds.next_task_id = self._naming.first_task_id
        self._spent: Counter[str] = Counter()
        self.doomed = {f.target_of(fault) for fault in ground.scenario.faults if isinstance(fault, f.Loss)}
        self.holds: dict[Queue, Timer] = {}
        # By task id: the map outputs that each running task reads.
        self._inputs: dict[int, tuple[m.MapOutputStatuses, ...]] = {}
        # Set while an instant is half played, so that a fault can come between one job's end and the next's start.
        self.paused_after: int | None = None
        # These are about the last step alone.
        self.held_before: set[Queue] = set()
        self._offers: m.ResourceOffers | None = None
        self.rounds: list[_Round] = []
        self.had_result = False
        self.checker.watch(self)

    @on(m.ShuffleRead)
    def _read(self, event: m.ShuffleRead) -> None:
        if self.ground.faults.most("fail_fetch"):
            self._inputs[event.task.task_id] = (*self._inputs.get(event.task.task_id, ()), event.outputs)

    @on(m.TaskSettled)
    def _settled(self, _: m.TaskSettled) -> None:
        self.had_result = True

    @on(m.ResourceOffers, to=address.TASK_SCHEDULER)
    def _round_begins(self, message: m.ResourceOffers) -> None:
        self._offers = message

    @on(m.TaskLaunched)
    def _launched(self, event: m.TaskLaunched) -> None:
        if message := self._offers:  # the round's first
            offers = (
                message.offers if len(message.offers) < 2 else self._scheduler.rounds.shuffle_offers(message.offers)
            )
            order = tuple(offer.executor_id for offer in offers if offer.cores)
            self.rounds.append(_Round(event.task.task_id - self.first_task_id, order, set()))
            self._offers = None
        if self.rounds:
            self.rounds[-1].served.add(event.task.executor_id)

    # What it is like

    def fingerprint(self, abstraction: Abstraction) -> Fingerprint:
        self.checker.catch_up()
        running = self.running()
        self._inputs = {task_id: inputs for task_id, inputs in self._inputs.items() if task_id in running}
        ledger, tracker = self.checker.ledger, self.env.inbox(address.MAP_OUTPUT_TRACKER).started()
        epoch = min([tracker.on_receive(m.GetEpoch()), *(manager.epoch for manager in self._live_task_sets())])
        names = self._naming.names(ledger, set(self.simulation.recorder.running), epoch, in_turn=self._may_go_in_turn())
        return Reader(abstraction, self.clock.now, HORIZON, names).fingerprint(self, self.tick)

    def _may_go_in_turn(self) -> bool:
        """Whether executors may yet be taken in order: as the network is released, a host goes, or two time out."""
        faults, executors = self.ground.faults, self.checker.ledger.executors.values()
        stalls = ("network", None) in self.holds or (self.may_strike("delay") and "network" in faults.queues)
        sharing = len({executor.host for executor in executors}) < len(executors)
        return stalls or sharing or faults.most("silence_executor") > 1

    def running(self) -> dict[int, TaskRun]:
        """The launches that wait for a step to end them, by task id."""
        runs = (run for name in self.checker.ledger.executors for run in self._executor(name).runs.values())
        return {run.task.task_id: run for run in runs if run.timer.due >= HORIZON}

    @property
    def now(self) -> int:
        return self.clock.now

    @property
    def at_rest(self) -> bool:
        return self.simulation.next_due() is None

    def next_offer(self) -> int:
        now = self.clock.now
        return now + self.tick - (now - self.env.revive_phase) % self.tick

    def offer_is_wanted(self) -> bool:
        free = any(len(each.tasks) < each.cores for each in self.checker.ledger.executors.values() if each.active)
        return free and any(manager.queue.has_task() for manager in self._live_task_sets())

    def _live_task_sets(self) -> Iterator[TaskSetManager]:
        return filter(None, map(self._scheduler.live_task_set, self.checker.ledger.live))

    def timers_before_offer(self) -> int:
        """How many timers fire before the next periodic offer, if that may launch anything."""
        due = self.next_offer()
        return sum(timer.due <= due for timer in self.clock.one_off_timers()) if self.offer_is_wanted() else 0

    def may_strike(self, kind: str) -> bool:
        return self._spent[KINDS[kind].group] < self.ground.faults.most(kind)

    def sources(self, task: m.LaunchTask) -> dict[tuple[str, int], m.FetchFailed]:
        assert task.binary is not None
        names = {shuffle.shuffle_id: shuffle.rdd.name for shuffle in task.binary.rdd.stage_shuffles()}
        return {
            (names[outputs.shuffle_id], index): m.FetchFailed(
                shuffle_id=outputs.shuffle_id, map_index=index, executor_id=status.executor_id, host=status.host
            )
            for outputs in self._inputs.get(task.task_id, ())
            for index, status in enumerate(outputs.statuses)
            if status
        }

    def _executor(self, name: str) -> ExecutorBackend:
        return cast(ExecutorBackend, self.env.inbox(address.executor_address(name)).actor)

    def gate(self, queue: Queue) -> Gate:
        return self.simulation.faults.gate(*queue)

    # Moving on

    def time_of(self, step: SearchStep, before: Fingerprint, abstraction: Abstraction) -> int:
        soon = self.clock.now + (self.pace if self.paused_after is None else 0)
        if step.kind == "wait":
            with (trial := fork(self)).simulation, suppress(InvariantViolation):
                trial.wait(before, abstraction)
            return trial.now
        due = self.next_offer() if step.late == "offer" else before.moments[0] if step.late and before.moments else 0
        return max(soon, due - _MARGIN * self.pace)

    def wait(self, before: Fingerprint, abstraction: Abstraction) -> None:
        """Lets time pass until something changes."""
        self.rounds, self.held_before, launches = [], set(self.holds), self.checker.ledger.copies
        checks, limit = 0, before.moments[0] if before.moments else HORIZON
        while not self.at_rest and (due := min(self.clock.next_due() or 0, limit)) < HORIZON:
            checks, launched = checks + 1, len(launches)
            self._advance(due, may_pause=True)
            in_vain = checks >= _MOST_CHECKS and limit == HORIZON and self.running()
            if due == limit or self.paused_after is not None or in_vain:
                break
            if (checks <= _CHECKS_READ or len(launches) > launched) and self.fingerprint(abstraction) != before:
                break

    def play_on(self) -> None:
        """Lets time pass until a task runs, or nothing more can happen."""
        while not self.running() and (due := self.simulation.next_due()) is not None:
            self.simulation.advance_to(due)

    def take(self, step: SearchStep) -> bool:
        """Takes a step whose time is known. Returns False if what happened before that time has made it pointless."""
        assert step.at is not None
        self.env.offer_order = self.env.offer_order | dict(step.orders)
        self.rounds, self.held_before = [], set(self.holds)
        if (step.holds or step.late) and step.at > self.clock.now:
            self._advance(max(self.clock.now, step.at - self.pace // 2))
        self.had_result = False
        for queue in step.holds:
            self._spent["delays"] += 1
            self.gate(queue).hold()
            self._plan_release(queue, self.clock.now + LONGEST_DELAY * m.SECOND)
        if step.kind in KINDS:
            self._spent[KINDS[step.kind].group] += 1
        if step.kind in TASK_ENDS:
            if (run := self.running().get(step.target)) is None:
                return False
            self._end(run, step)
        elif step.kind == "release":
            if step.target not in self.holds:
                return False
            self.holds[step.target].cancel()
            self._plan_release(step.target, step.at)
        elif step.kind in KINDS:
            self.doomed |= {step.target} if step.kind in f.LOSSES else set()
            self.simulation.faults.add(self.timed_fault(step))
        self._advance(step.at, may_pause=step.kind in TASK_ENDS or step.kind not in KINDS)
        return True

    def timed_fault(self, step: SearchStep) -> f.Fault:
        at = (step.at or 0) / m.SECOND
        if step.kind == "cancel":
            return cast(f.Fault, cancellations(self.ground.scenario)[step.target](at=at))
        return f.KINDS[step.kind](**{step.kind: step.target, "at": at})

    def _end(self, run: TaskRun, step: SearchStep) -> None:
        if step.source:
            run.failure = self.sources(run.task)[step.source]
        elif step.kind != "end":
            run.failure = m.ExceptionFailure() if step.kind == "fail_task" else OUT_OF_MEMORY
        self._executor(run.task.executor_id).cut_short(run, step.at or 0)

    def _plan_release(self, queue: Queue, time: int) -> None:
        self.holds[queue] = self.clock.schedule(time, Phase.TASK_END, self._release, queue)

    def _release(self, queue: Queue) -> None:
        del self.holds[queue]
        self.gate(queue).release()

    def _advance(self, time: int, *, may_pause: bool = False) -> None:
        last = None
        while may_pause and not self.simulation.given_up and (due := self.clock.peek()) and due <= (time, Phase.FAULT):
            self.simulation.play_one((last := due)[0])
        if last and last[0] == time and any(timer.due == time for timer in self.clock.one_off_timers()):
            self.paused_after = last[1]
        else:
            self.paused_after = None
            self.simulation.advance_to(time / m.SECOND)


def _endless(*_: object) -> float:
    return ENDLESS / m.SECOND


def abstraction() -> Abstraction:
    wiring = "ground", "pace", "_naming", "_spent", "_offers", "rounds", "had_result", "held_before"
    own = Rule(wiring, lambda world, _: world.timers_before_offer(), unordered=True)
    return Abstraction(RULES | {World: own})
