"""Runs a scenario on our actors, and keeps both what reached the driver from outside and what the driver decided.

The first is a script for real Spark. If Spark decides alike, the executors' part of the script is right for it too.
"""

import math
from dataclasses import dataclass
from functools import partial

from sparksim import messages as m
from sparksim.actors import ActorClasses, ExecutorBackend, SimActor
from sparksim.actors.runtime import Phase, address
from sparksim.policies import settings
from sparksim.simulation import Simulation
from tests.oracle import names
from tests.oracle.transcript import Transcript

_AFTERWARDS = 10 * m.SECOND  # how long Spark is watched for anything more


class NotComparable(Exception):
    """The run leaves what the harness can pin down, or meets a place where the model departs on purpose."""


@dataclass
class Recording:
    script: dict
    transcript: list[str]
    result: object


class _Boundary:
    """Lets what comes from outside into the driver one at a time, when the driver has nothing else to do."""

    def __init__(self, env):
        self.clock = env.dispatcher
        self.steps = []
        self._timers_fired_at = -1
        schedule = self.clock.schedule

        def noting_timers(time, rank, callback, argument=None, idle=False):
            fire = partial(self._fire_timer, callback) if rank == Phase.TIMER else callback
            return schedule(time, rank, fire, argument, idle)

        self.clock.schedule = noting_timers

    def _fire_timer(self, callback, argument):
        self._timers_fired_at = self.clock.now
        callback(argument)

    def note(self, what):
        """With how far through this instant's timers the clock is."""
        time, rank = self.clock.checked
        rank = rank if time == self.clock.now else Phase.TIMER * (self._timers_fired_at == self.clock.now)
        self.steps.append((self.clock.now, rank // Phase.TASK_END, what))

    def admit(self, deliver, message):
        rank = Phase.TIMER + 1 if self._timers_fired_at == self.clock.now else -1
        self.clock.schedule(self.clock.now, rank, lambda _: (self.note(message), deliver(message)))


class _Door:
    """Stands in for a ref into the driver."""

    def __init__(self, boundary, ref):
        self.tell = partial(boundary.admit, ref.tell)
        self.ask = partial(boundary.admit, ref.ask)


def _watch(simulation, boundary):
    env = simulation.env
    backend = env.ref("outside", address.SCHEDULER_BACKEND)

    class Network(SimActor):
        def on_receive(self, message):
            boundary.admit(backend.tell, message)

    Network.start(env)
    for sender in (address.CLUSTER_MANAGER, address.HEARTBEAT_RECEIVER):
        env.inbox(sender).actor._backend = _Door(boundary, backend)
    for caller in (simulation.context, simulation.faults):
        caller._dag_scheduler = _Door(boundary, caller._dag_scheduler)
    env.bus.subscribe(boundary.note, m.SparkListenerBlockUpdated, m.MapOutputMoved)
    called = (m.KillTaskAttempt, m.AskPermissionToCommitOutput)
    env.dispatcher.taps.append(lambda _, __, message: isinstance(message, called) and boundary.note(message))
    stalls = {(f.delay, f.executor) for f in simulation.scenario.faults if getattr(f, "delay", "network") != "network"}
    for queue, executor in stalls:
        gate = simulation.faults.gate(queue, executor)
        for verb in ("hold", "release"):
            step, act = {"do": verb, "queue": queue, "executor_id": executor}, getattr(gate, verb)
            setattr(gate, verb, lambda _=None, step=step, act=act: (boundary.note(step), act()))


def record(scenario):
    _require_comparable(scenario)

    class Executor(ExecutorBackend):
        def __init__(self, env, spec, *rest):
            super().__init__(env, spec, *rest)
            self._driver = env.remote_ref(self.address, "Network", spec.executor_id)

    simulation = Simulation(scenario, classes=ActorClasses(executor_backend=Executor))
    env = simulation.env
    boundary = _Boundary(env)
    _watch(simulation, boundary)
    transcript = Transcript(env)
    joined = {}
    env.bus.subscribe(lambda event: joined.setdefault(event.executor_id, len(joined) + 1), m.SparkListenerExecutorAdded)
    rounds = env.inbox(address.TASK_SCHEDULER).actor.rounds
    rounds.shuffle_offers = lambda offers: sorted(
        offers, key=lambda offer: joined[offer.executor_id] * (rounds.next_task_id % 66 + 1) % 67
    )
    with simulation:
        env.dispatcher.run()
        env.dispatcher.run(env.dispatcher.now + _AFTERWARDS)
        boundary.note({"do": "wait"})
        result = simulation.result()
    if transcript.not_comparable:
        raise NotComparable(transcript.not_comparable)
    writer = _Writer(simulation, boundary.steps, transcript.launches)
    script = writer.script(list(joined))
    return Recording(script, transcript.lines(writer.executors, writer.hosts), result)


def _require_comparable(scenario):
    rdds = scenario.rdds.values()
    obstacles = {
        "Spark 3.5": scenario.spark != "4.3",
        "local mode": (scenario.cluster.master or "").startswith("local"),
        "adaptive execution": scenario.conf.get(settings.ADAPTIVE.key, "").lower() == "true",
        "a forced kill, timed by a real thread": settings.DECOMMISSION_FORCE_KILL.key in scenario.conf,
        "cancelling all jobs (CAN-3)": any(hasattr(fault, "cancel_all") for fault in scenario.faults),
        "metrics, result sizes or planning time": any(rdd.records or rdd.planning for rdd in rdds)
        or any(job.result_size for job in scenario.jobs),
        "a shuffle with several readers": any(rdd.shared_output and rdd.output for rdd in rdds),
        "a job of no partitions": any(job.partitions == () for job in scenario.jobs),
    }
    for obstacle, present in obstacles.items():
        if present:
            raise NotComparable(obstacle)


class _Writer:
    """Puts a script into JSON's terms."""

    def __init__(self, simulation, steps, launches):
        self._simulation, self._steps, self._launches = simulation, steps, launches
        self._rdds = list(simulation.rdds.values())
        self._readers = {shuffle.shuffle_id: rdd for rdd in self._rdds for shuffle in rdd.shuffles()}
        registered = [step for _, _, step in steps if isinstance(step, m.RegisterExecutor)]
        places = [*registered, *(place for rdd in self._rdds for entry in rdd.locations for place in entry)]
        executors = {place.executor_id for place in places} - {None}
        hosts = {place.host for place in places}
        if max(len(executors), len(hosts)) > names.MOST:
            raise NotComparable("more executors or hosts than have a pinned order")
        if any(time % m.MILLISECOND for time, _, _ in steps):
            raise NotComparable("a time finer than Spark's clock")
        self.executors, self.hosts = names.aliases(executors), names.aliases(hosts)

    def script(self, joined):
        env, scenario = self._simulation.env, self._simulation.scenario
        racks = {host: rack for host in self.hosts if (rack := env.rack_of(host))}
        rack_aliases = names.aliases(set(racks.values()))
        conf = dict(env.conf.values)
        if env.master.kind == "standalone" and settings.EXECUTOR_CORES.key not in scenario.conf:
            if env.conf[settings.DYNAMIC_ALLOCATION] or env.conf[settings.TASK_CPUS] != 1:
                raise NotComparable("standalone executors whose size the driver is not told")
            del conf[settings.EXECUTOR_CORES.key]  # SPEC-3
        return {
            "conf": conf,
            "pools": None if scenario.pools is None else _pools_xml(scenario.pools),
            "racks": {self.hosts[host]: rack_aliases[rack] for host, rack in racks.items()},
            "executors": [self.executors[executor] for executor in joined],
            "rdds": [self._rdd(rdd) for rdd in self._rdds],
            "steps": [{"time": time // 1000, "rank": rank} | self._step(step) for time, rank, step in self._steps],
        }

    def _rdd(self, rdd):
        plain = ("id", "partitions", "cache", "barrier", "indeterminate", "order_sensitive")
        checksums = self._simulation.env.conf[settings.CHECKSUM_RETRY]
        return {key: getattr(rdd, key) for key in plain} | {
            "locations": [[self._location(place) for place in entry] for entry in rdd.locations],
            "dependencies": [
                {"rdd": dependency.rdd.id, "offset": dependency.offset}
                if isinstance(dependency, m.NarrowDependency)
                else {
                    "rdd": dependency.rdd.id,
                    "shuffle": dependency.shuffle_id,
                    "checksum": dependency.checksum and checksums,
                }
                for dependency in rdd.dependencies
            ],
        }

    def _location(self, place):
        host = self.hosts[place.host]
        if place.executor_id:
            return f"executor_{host}_{self.executors[place.executor_id]}"
        return f"hdfs_cache_{host}" if place.hdfs_cached else host

    def _step(self, step):
        if isinstance(step, dict):
            return self._fields(step)
        written = {"do": type(step).__name__} | self._fields({k: v for k, v in step if k != "time"})
        if isinstance(step, m.StatusUpdate) and step.result and (status := step.result.map_status):
            task = self._launches[step.task_id]
            reader = self._readers[task.binary.output.shuffle_id]
            size = m.of_partition(task.binary.rdd.output, task.partition)
            written["sizes"] = [math.ceil(size * reader.share(reducer)) for reducer in range(reader.partitions)]
            written["checksum"] = 0 if status.version is None else status.version + 1
        return written

    def _fields(self, fields):
        return {
            key: self._value(key, value) for key, value in fields.items() if key not in ("listener", "action", "result")
        }

    def _value(self, key, value):
        if key == "executor_ids":
            return [self._value("executor_id", executor) for executor in value]
        if value is not None and key in ("executor_id", "host", "worker_host"):
            return (self.executors if key == "executor_id" else self.hosts).get(value, "0")  # 0 never registered
        if isinstance(value, m.Message):
            return {"is": type(value).__name__} | self._fields(dict(value))
        return value.id if isinstance(value, m.RDDNode) else getattr(value, "shuffle_id", value)


def _pools_xml(pools):
    entries = (
        f'<pool name="{name}"><schedulingMode>{pool.mode}</schedulingMode>'
        f"<weight>{pool.weight}</weight><minShare>{pool.min_share}</minShare></pool>"
        for name, pool in pools.items()
    )
    return f"<allocations>{''.join(entries)}</allocations>"
