"""What the actors of one simulation share: the clock, the events, the settings and each other's addresses."""

from collections.abc import Mapping
from random import Random
from typing import TypeVar, cast

from sparksim.actors.runtime.address import TASK_SCHEDULER
from sparksim.actors.runtime.bus import ListenerBus
from sparksim.actors.runtime.dispatcher import Dispatcher
from sparksim.actors.runtime.gates import Inbox, Network, Wire
from sparksim.actors.runtime.refs import RemoteRef, ResultThreadRef, SimRef
from sparksim.policies import Master, Policies, ResourceProfileManager, SparkConf

T = TypeVar("T")


class Environment:
    """Nothing here belongs to the process, so two simulations never meet."""

    def __init__(
        self,
        conf: SparkConf | None = None,
        *,
        policies: Policies | None = None,
        profiles: ResourceProfileManager | None = None,
        master: Master | None = None,
        racks: Mapping[str, str] | None = None,
        seed: int = 0,
        every_tick: bool = False,
        stages_in_rdd_order: bool = False,
        revive_phase: int = 0,
        offer_order: Mapping[int, tuple[str, ...]] | None = None,
    ) -> None:
        self.conf = conf or SparkConf()
        self.policies = policies or Policies.from_conf(self.conf)
        self.profiles = profiles or ResourceProfileManager(self.conf)
        self.master = master or Master()
        self.racks = dict(racks or {})
        self.seed = seed
        # Spark numbers sibling stages in hash order (DAG-3). This pins them, as a replay needs.
        self.stages_in_rdd_order = stages_in_rdd_order
        # The backend starts, and with it the periodic offers (BE-3), a little after the application does.
        self.revive_phase = revive_phase
        # Spark shuffles its offers (OFF-2). This pins who goes first, by the id of the round's first task.
        self.offer_order = dict(offer_order or {})
        self.dispatcher = Dispatcher(every_tick=every_tick)
        self.bus = ListenerBus(self.dispatcher)
        self.network = Network(self.dispatcher)
        self._result_lanes: dict[str, Wire] = {}
        # While this is held, a result thread wins its race with the offer that follows a task's end (BE-5).
        self.offer_race = Wire(self.dispatcher)
        # A user's subclasses, each under the class that it replaces.
        self.subclasses: dict[type, type] = {}

    def class_for(self, stock: type[T]) -> type[T]:
        """What an actor builds where Spark would build this class."""
        return cast(type[T], self.subclasses.get(stock, stock))

    def ref(self, sender: str, address: str) -> SimRef:
        return SimRef(sender, self.inbox(address))

    def inbox(self, address: str) -> Inbox:
        return Inbox.at(self.dispatcher, address)

    def wire(self, executor_id: str) -> Wire:
        """The network between the driver and this executor."""
        return self.network.wire(executor_id)

    def result_lane(self, executor_id: str) -> Wire:
        """This executor's results on the result threads. Holding them lets others' overtake (ACT-1)."""
        if executor_id not in self._result_lanes:
            self._result_lanes[executor_id] = Wire(self.dispatcher)
        return self._result_lanes[executor_id]

    def result_threads(self) -> ResultThreadRef:
        return ResultThreadRef(self.inbox(TASK_SCHEDULER), self._result_lanes, self.offer_race)

    def remote_ref(self, sender: str, address: str, executor_id: str) -> RemoteRef:
        return RemoteRef(sender, self.inbox(address), self.wire(executor_id))

    def rack_of(self, host: str) -> str | None:
        return self.racks.get(host, self.master.default_rack)

    def random(self, *purpose: object) -> Random:
        """A stream of its own for each purpose, so that one draw more does not shift the others."""
        return Random(repr((self.seed, *purpose)))

    def close(self) -> None:
        self.dispatcher.close()
        self.bus.wanted.clear()
