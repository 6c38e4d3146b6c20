"""One run of a scenario on the actors: in one go, or step by step for a host that owns the clock."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Literal, Protocol, Self, TypeVar, Unpack

import pykka

from sparksim import actors
from sparksim.actors import ActorClasses, SimulationError, SparkContext
from sparksim.actors.runtime import Halt, Phase
from sparksim.driver.faults import FaultInjector
from sparksim.driver.jobs import JobScript
from sparksim.driver.readiness import Readiness
from sparksim.embedding.arguments import Time, checking, plain, to_microseconds
from sparksim.embedding.assembly import Source, cluster_plan, environment, scenario_from
from sparksim.embedding.cluster import HostCluster
from sparksim.embedding.jobs import HostJobs, JobHandle
from sparksim.embedding.parts import Parts, actor_classes, choose_parts
from sparksim.embedding.programs import Programs
from sparksim.errors import InputError, quoted, suggest
from sparksim.messages import SECOND, Event
from sparksim.policies import settings
from sparksim.recorder import Livelock, Recorder
from sparksim.result import ExecutorRow, JobRow, Result
from sparksim.scenario import Executors, Job, Rdd, resolve
from sparksim.scenario.faults import Fault
from sparksim.scenario.lineage import build_lineage
from sparksim.stuck import why_stuck

if TYPE_CHECKING:
    from sparksim.rdd.context import Context
    from sparksim.testing.checker import Checker
    from sparksim.testing.invariant import Invariant

T = TypeVar("T")
E = TypeVar("E", bound=Event)

_STEPS_BETWEEN_REPORTS = 2000
_REMOVALS = ("preempt", "kill", "decommission", "silence")


class HostClock(Protocol):
    """A bridge to a clock that runs on between the simulation's events."""

    def elapsed(self) -> int:
        """The host's time, in the simulation's microseconds."""

    def changed(self) -> None:
        """The next event may have moved, or the simulation has ended."""


class _SubscriberFailed(Halt):
    """Carries a subscriber's exception past the actor that posted the event, which is not at fault."""


class Simulation:
    """A Spark application in virtual time. Times are seconds from its start, or text such as "250ms".

    Nothing happens until it is advanced. What is asked of it between steps takes effect at the current time, as the
    first thing in the next step. An exception from a policy, a subscriber or a driver program ends it.

    With no scenario there are two executors of two cores. `executors`, `cores`, `conf` and `seed` change the scenario
    as they do on the command line.
    """

    def __init__(
        self,
        scenario: Source | None = None,
        *,
        executors: int | None = None,
        cores: int | None = None,
        conf: Mapping[str, object] | None = None,
        seed: int | None = None,
        classes: ActorClasses | None = None,
        every_tick: bool = False,
        **parts: Unpack[Parts],
    ) -> None:
        self.scenario = scenario = scenario_from(scenario, executors=executors, cores=cores, conf=conf, seed=seed)
        chosen, placements = choose_parts(parts, scenario.plugins), resolve.placements(scenario)
        classes = actor_classes(classes, chosen)
        self.env = env = environment(scenario, placements, chosen, every_tick)
        env.dispatcher.owned = True
        self.rdds = build_lineage(scenario.rdds, env.random)
        self.recorder = Recorder(env.bus)
        plan = cluster_plan(scenario, placements, env, chosen)
        shuffles = sum(len(rdd.shuffle) for rdd in scenario.rdds.values())
        self.context = SparkContext(env, first_rdd_id=len(self.rdds), first_shuffle_id=shuffles)
        self.readiness = Readiness(env, len(placements))
        self.script = JobScript(env, self.context, self.readiness)
        self.faults = FaultInjector(env, self.context, self.script, plan.workload, self.rdds)
        self.host_clock: HostClock | None = None
        self.closed = False
        # An executor or a fault has been asked for in this instant, and has not had its turn.
        self.has_requests = False
        # The exception that ended it, if one did.
        self.error: BaseException | None = None
        self._jobs = HostJobs(env, self.context, self.script, self.rdds)
        grows = plan.on_demand is not None or classes.cluster_manager is not actors.ClusterManager
        self._cluster = HostCluster(env, scenario, placements, grows)
        self._programs = Programs(env, self.readiness)
        self._livelock: str | None = None
        self._ended_at_rest = False
        self.checker: Checker | None = None
        if scenario.check:
            self.check()
        with self._playing():
            actors.start_application(env, plan, classes)
            names = scenario.job_names
            self.script.add([(job, name, self.rdds[job.rdd]) for job, name in zip(scenario.jobs, names, strict=True)])
            for fault in scenario.faults:
                self.faults.add(fault)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # The clock

    @property
    def now(self) -> float:
        return self._now() / SECOND

    def next_due(self) -> float | None:
        """When something next happens, or None if nothing will unless the host does something."""
        self._check_open()
        due = None if self._livelock else self.env.dispatcher.next_due()
        return None if due is None else due / SECOND

    def step(self) -> bool:
        """Advances to `next_due` and plays that whole instant. Returns False if nothing was due."""
        due = self.next_due()
        if due is not None:
            self._advance(round(due * SECOND))
        return due is not None

    def advance_to(self, time: Time) -> None:
        """Plays all that is due up to and including this time, and leaves the clock there."""
        self._check_own_clock()
        self._advance(to_microseconds(time, "advance_to"))

    def advance_by(self, duration: Time) -> None:
        self._check_own_clock()
        self._advance(self.env.dispatcher.now + to_microseconds(duration, "advance_by"))

    def run(self, progress: Callable[[Self], object] | None = None) -> Result:
        """Plays until nothing more can happen, and closes. `progress` is called every few thousand events."""
        self._check_at_rest()
        dispatcher = self.env.dispatcher
        with self, self._playing():
            while not self._livelock:
                while progress and dispatcher.next_due() is not None:
                    dispatcher.run(steps=_STEPS_BETWEEN_REPORTS)
                    progress(self)
                dispatcher.run()
                if "sc" not in vars(self) or not self.sc.abandon_jobs(self._why_stuck):
                    self._programs.check_all_ended()
                    break
        result = self.result()
        if self.checker:
            self.checker.finish(result, cut_short=self._livelock is not None)
        return result

    def result(self) -> Result:
        """The run so far. Jobs that have not ended are stuck if nothing more can happen, and otherwise running."""
        over = self._ended_at_rest if self.closed else not self.env.dispatcher.running and self.next_due() is None

        def unfinished(job: JobRow) -> JobRow:
            return job._replace(status="stuck", error=self._why_stuck(job)) if over else job

        unsubmitted = []
        for entry in self.script.unsubmitted() if over else ():
            cause = f"it waits for {next(iter(entry.waits_for), 'its previous run')}, which never ends"
            unsubmitted.append(JobRow(None, entry.name, "stuck", None, None, self._livelock or cause, [], []))
        cpus = float(self.env.conf[settings.TASK_CPUS])
        result = self.recorder.result(unfinished, unsubmitted, self.script.labels, cpus)
        if over:
            result.stages[:] = [s._replace(status="stuck") if s.finished is None else s for s in result.stages]
        return result

    def close(self) -> None:
        """Stops the actors and cancels any driver program. The result can still be read."""
        if self.closed:
            return
        self._check_at_rest()
        self._ended_at_rest = self.error is None and self.next_due() is None
        self.closed = True
        self.env.close()
        if self.host_clock:
            self.host_clock.changed()

    # Jobs

    def add_rdds(self, rdds: Mapping[str, Rdd | Mapping[str, Any]]) -> None:
        """Adds lineage in the shape of a scenario's `rdds`. It may build on the RDDs that are there."""
        with self._acting("add_rdds"):
            self._jobs.add_rdds(rdds)

    def submit(self, rdd: str | Job, **options: Any) -> JobHandle:
        """Submits a job on a named RDD. The options are the keys of an entry in a scenario's `jobs`."""
        with self._acting("submit"):
            fields = rdd.model_dump(exclude_unset=True) if isinstance(rdd, Job) else {"rdd": rdd}
            return self._jobs.submit(Job.model_validate(fields | plain(options)))

    def job(self, name: str) -> JobHandle:
        with checking("job"):
            return self._jobs.handle(name)

    def cancel(self, job: JobHandle | str) -> None:
        """A job whose time has not come is cancelled as it is submitted. One that has ended is left alone."""
        with self._acting("cancel"):
            self._jobs.cancel(job)

    @cached_property
    def sc(self) -> "Context":
        """The context that driver programs get."""
        from sparksim.rdd.context import Context

        return Context(self)

    def start(self, main: Callable[["Context"], Awaitable[T]]) -> asyncio.Task[T]:
        """Starts a driver program. The task is done, and holds what it returned, once the clock has got that far."""
        with self._acting("start"):
            return self._programs.start(main, self.sc)

    # The cluster

    @property
    def executors(self) -> list[ExecutorRow]:
        """Those that the driver knows to be there."""
        return [executor for executor in self.recorder.executors.values() if executor.removed is None]

    def add_executor(
        self,
        *,
        cores: int | None = None,
        id: str | None = None,
        host: str | None = None,
        rack: str | None = None,
        slowdown: float = 1,
    ) -> str:
        """Returns its id. By default it has the cluster's size, and a host of its own."""
        with self._acting("add_executor"):
            return self._cluster.add_executor(Executors(cores=cores, id=id, host=host, rack=rack, slowdown=slowdown))

    def remove_executor(self, id: str, how: Literal["preempt", "kill", "decommission", "silence"] = "preempt") -> None:
        """Short for the fault `<how>_executor`. A pre-emption does not count against its tasks; a kill does."""
        if how not in _REMOVALS:
            raise InputError(f"remove_executor: {quoted(how)} is not a way to go; {suggest(str(how), _REMOVALS)}")
        self._inject({f"{how}_executor": id}, "remove_executor")

    def inject(self, fault: Fault | Mapping[str, Any]) -> None:
        """Adds a fault in the shape of an entry in a scenario's `faults`. Its `at` defaults to now."""
        self._inject(fault, "inject")

    # Events

    def subscribe(self, listener: Callable[[E], object] | pykka.ActorRef[Any], *kinds: type[E]) -> Callable[[], None]:
        """Calls a function, or tells an actor, each event of these types and their subclasses, or with none of any.

        Returns a function that ends the subscription.
        """
        self._check_open()
        deliver = listener.tell if isinstance(listener, pykka.ActorRef) else listener
        if not callable(deliver) or isinstance(deliver, type) or inspect.iscoroutinefunction(deliver):
            raise TypeError(f"a listener is a plain function or an ActorRef, and comes first; got {quoted(listener)}")
        for kind in kinds:
            if not (isinstance(kind, type) and issubclass(kind, Event)):
                raise TypeError(f"{quoted(kind)} is not a type of event, such as messages.SparkListenerTaskEnd")

        def guarded(event: E) -> None:
            try:
                deliver(event)
            except Exception as error:
                raise _SubscriberFailed(error) from error

        self.env.bus.subscribe(guarded, *kinds)
        return partial(self.env.bus.unsubscribe, guarded)

    def trace(self, logger: Any) -> None:
        """Logs every message between actors to a structlog logger, stamped with virtual time."""
        from sparksim.actors.runtime.trace import trace

        self._check_open()
        trace(self.env.dispatcher, logger)

    def check(self, invariants: "Iterable[type[Invariant]] | None" = None) -> "Checker":
        """Applies these invariants, or the standard ones, as `check: true` does. Call it before the first step."""
        from sparksim.testing.checker import Checker

        if self.checker or self.recorder.executors or self.recorder.jobs:
            raise SimulationError("invariants are applied once, before the first step; `check: true` counts as once")
        self.checker = Checker(self.env, self.scenario, invariants)
        return self.checker

    def _inject(self, fault: Fault | Mapping[str, Any], call: str) -> None:
        with self._acting(call):
            rdds = self.rdds | self.sc.named_rdds if "sc" in vars(self) else self.rdds
            self.faults.add(self._cluster.checked_fault(fault, self.script.jobs, rdds))

    def _why_stuck(self, job: JobRow) -> str:
        return self._livelock or why_stuck(job, self.recorder, self.env)

    def _now(self) -> int:
        clock = self.env.dispatcher
        if self.host_clock and not clock.running and not self.closed:
            return max(clock.now, self.host_clock.elapsed())
        return clock.now

    def _advance(self, until: int) -> None:
        self._check_at_rest()
        dispatcher = self.env.dispatcher
        if until < dispatcher.now:
            raise SimulationError(f"time cannot go back from {dispatcher.now / SECOND}s to {until / SECOND}s")
        with self._playing():
            if not self._livelock:
                dispatcher.run(until)
        dispatcher.now = until

    def _check_open(self) -> None:
        if self.closed:
            how = "has finished" if self.error is None else f"was ended by {self.error!r}"
            raise SimulationError(f"this simulation {how}; read its result(), or make a new one") from self.error

    def _check_at_rest(self) -> None:
        self._check_open()
        if self.env.dispatcher.running:
            raise SimulationError("a simulation cannot be advanced or closed from inside; a driver program can sleep")

    def _check_own_clock(self) -> None:
        if self.host_clock:
            raise SimulationError("this simulation follows its host's clock through a bridge; advance that instead")

    @contextmanager
    def _playing(self) -> Iterator[None]:
        try:
            with self.checker or nullcontext():
                yield
        except Livelock as livelock:
            self._livelock = str(livelock)
        except BaseException as error:  # an actor was cut off in the middle of a message, so there is no going on
            self.error = error.args[0] if isinstance(error, _SubscriberFailed) else error
            self.close()
            if self.error is error:
                raise
        if self.error is not None:
            raise self.error

    @contextmanager
    def _acting(self, call: str) -> Iterator[None]:
        self._check_open()
        if (now := self._now()) > self.env.dispatcher.now:
            self._advance(now)
        if self._livelock:
            raise SimulationError(f"this simulation was given up: {self._livelock}")
        with checking(call):
            yield
        if self.env.dispatcher.running and not self.has_requests:
            self.has_requests = True
            self.env.dispatcher.schedule(now, Phase.JOB - 1, lambda _: setattr(self, "has_requests", False))
        if self.host_clock:
            self.host_clock.changed()
