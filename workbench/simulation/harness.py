"""One actor on its own, among neighbours that only listen."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self, TypeVar, Unpack

from sparksim import messages as m
from sparksim.actors import Environment, SimActor
from sparksim.actors.block_manager_master import BlockManagerMaster
from sparksim.actors.commit_coordinator import OutputCommitCoordinator
from sparksim.actors.map_output_tracker import MapOutputTracker
from sparksim.actors.runtime import address
from sparksim.scenario import limits
from sparksim.simulation.arguments import Time, to_microseconds
from sparksim.simulation.assembly import environment, scenario_from
from sparksim.simulation.parts import PolicyParts, choose_parts
from sparksim.support.errors import SimulationError, quoted

M = TypeVar("M", bound=m.Message)

# These only keep records, and a stub could not answer for them.
_RECORD_KEEPERS = (MapOutputTracker, BlockManagerMaster, OutputCommitCoordinator)
_NEIGHBOURS = (
    address.DAG_SCHEDULER,
    address.TASK_SCHEDULER,
    address.SCHEDULER_BACKEND,
    address.CLUSTER_MANAGER,
    address.HEARTBEAT_RECEIVER,
)
# What a neighbour that has no objection, and nothing to launch, would answer.
_REPLIES: dict[type[m.Message], Any] = {
    m.ResourceOffers: (),
    m.AdmitExecutor: True,
    m.FetchTaskResult: True,
    m.GetMaxConcurrentTasks: limits.PARTITIONS,
    m.KillExecutors: (),
    m.DecommissionExecutors: (),
}


class Sent(NamedTuple):
    """A message that reached a stub."""

    time: float
    to: str
    message: m.Message


class _Stub(SimActor):
    def __init__(self, env: Environment, at: str, harness: "Harness") -> None:
        super().__init__(env, at)
        self._harness = harness

    def on_receive(self, message: m.Message) -> Any:
        self._harness.sent.append(Sent(self._harness.now, self.address, message))
        reply = self._harness.replies.get(type(message))
        return reply(message) if callable(reply) else reply


class Harness:
    """Starts an actor class, with any arguments that it takes after the environment, and plays its neighbours.

    `replies` says what stubs answer to each type of message: a value, or a function of the message.
    """

    def __init__(
        self,
        actor: type[SimActor],
        *arguments: Any,
        conf: Mapping[str, object] | None = None,
        seed: int = 0,
        replies: Mapping[type[m.Message], Any] | None = None,
        **policies: Unpack[PolicyParts],
    ) -> None:
        if not (isinstance(actor, type) and issubclass(actor, SimActor)):
            raise TypeError(f"a harness takes an actor's class, such as actors.TaskScheduler, not {quoted(actor)}")
        scenario = scenario_from(None, conf=conf, seed=seed)
        self.env = env = environment(scenario, [], choose_parts(policies, scenario.plugins), every_tick=False)
        env.dispatcher.owned = True
        self.replies = _REPLIES | dict(replies or {})
        self.sent: list[Sent] = []
        self.events: list[m.Event] = []
        self._closed = False
        env.bus.subscribe(self.events.append)
        for keeper in _RECORD_KEEPERS:
            if keeper.role != actor.role:
                keeper.start(env)
        for neighbour in _NEIGHBOURS:
            if neighbour != actor.role:
                _Stub.start(env, neighbour, self)
        self.ref = actor.start(env, *arguments)
        self.advance_by(0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def now(self) -> float:
        return self.env.dispatcher.now / m.SECOND

    def tell(self, message: m.Message) -> None:
        """Delivers it, and plays all that follows in this instant."""
        self.ask(message)

    def ask(self, message: m.Message) -> Any:
        """As `tell`, and returns the actor's reply."""
        self._check_open()
        if isinstance(message, m.RegisterExecutor):
            executor = address.executor_address(message.executor_id)
            if self.env.inbox(executor).actor is None:
                _Stub.start(self.env, executor, self)
        reply = self.ref.ask(message)
        self.advance_by(0)
        return reply

    def advance_by(self, duration: Time) -> None:
        self._check_open()
        self.env.dispatcher.run(self.env.dispatcher.now + to_microseconds(duration, "advance_by"))

    def take(self, kind: type[M]) -> list[M]:
        """Removes the messages of this type from `sent`, and returns them."""
        taken = [sent.message for sent in self.sent if isinstance(sent.message, kind)]
        self.sent[:] = [sent for sent in self.sent if not isinstance(sent.message, kind)]
        return taken

    def close(self) -> None:
        self._closed = True
        self.env.close()

    def _check_open(self) -> None:
        if self._closed:
            raise SimulationError("this harness has been closed; make a new one")
