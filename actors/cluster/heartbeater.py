"""An executor's heartbeats (EXE-6). They keep Spark's times, but one that would change nothing is not sent.

While an executor is healthy, the HeartbeatReceiver assumes that its heartbeats arrive. When it falls silent or its
network stalls, it is put under watch, and only real heartbeats count.
"""

from sparksim import messages as m
from sparksim.actors.runtime import Environment, Phase, Ticker, address
from sparksim.actors.runtime.refs import RemoteRef
from sparksim.policies import settings


class Heartbeater:
    __slots__ = ("_env", "_id", "_serial", "_started", "_stopped", "_ticker", "_watched", "_wire")

    def __init__(self, env: Environment, executor_id: str, serial: int) -> None:
        self._env = env
        self._id = executor_id
        self._serial = serial
        self._wire = env.wire(executor_id)
        self._wire.on_hold = self._watch
        self._started = env.dispatcher.now
        self._stopped = False
        self._watched = False
        self._ticker: Ticker | None = None
        if env.dispatcher.every_tick:
            self._grid()
        if self._wire.held is not None:
            self._watch()

    @property
    def _receiver(self) -> RemoteRef:
        return self._env.remote_ref(address.executor_address(self._id), address.HEARTBEAT_RECEIVER, self._id)

    def send_next(self) -> None:
        if not self._stopped:
            self._grid().wake()

    def stop(self) -> None:
        self._watch()
        self._stopped = True

    def _grid(self) -> Ticker:
        """The times at which heartbeats are due. The first comes one to two intervals after the start."""
        if self._ticker is None:
            interval = self._env.conf[settings.HEARTBEAT_INTERVAL]
            offset = self._env.random("heartbeat", self._id).randrange(interval // m.MILLISECOND) * m.MILLISECOND
            first = self._started + interval + offset
            self._ticker = Ticker(self._env.dispatcher, first, interval, Phase.HEARTBEAT + self._serial, self._beat)
        return self._ticker

    def _watch(self) -> None:
        """From now on the receiver counts only the heartbeats that really reach it."""
        if self._watched or self._stopped:
            return
        self._watched = True
        last = self._grid().last_point()
        self._tell_receiver(last or 0)
        self._grid().wake_idly()

    def _beat(self) -> None:
        if self._stopped:
            return
        # Latency would leave a heartbeat in flight, and then skipping one could change the run.
        self._receiver.tell_without_latency(m.Heartbeat(executor_id=self._id))
        if self._wire.held is not None:
            self._grid().wake_idly()
        elif self._watched:
            self._watched = False
            self._tell_receiver(None)

    def _tell_receiver(self, last_seen: int | None) -> None:
        self._receiver.ask(m.WatchHeartbeats(executor_id=self._id, last_seen=last_seen))
