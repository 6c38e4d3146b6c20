"""Runs a scenario on our actors, and keeps both what the driver took up, in order, and what it decided.

The first is a script for real Spark. If Spark decides alike, the executors' part of the script is right for it too.
"""

import math
from dataclasses import dataclass

from sparksim import messages as m
from sparksim.policies import settings
from sparksim.simulation import Simulation
from tests.oracle import names
from tests.oracle.transcript import Transcript
from tests.oracle.watch import MOST_STEPS, Watch, pin_offers

_AFTERWARDS = 10 * m.SECOND  # how long Spark is watched for anything more


class NotComparable(Exception):
    """The run leaves what the harness can pin down, or meets a place where the model departs on purpose."""


@dataclass
class Recording:
    script: dict
    transcript: list[str]
    result: object


def record(scenario):
    _require_comparable(scenario)
    with Simulation(scenario) as simulation:
        joined = pin_offers(simulation)
        watch, transcript = Watch(simulation), Transcript(simulation.env)
        watch.play()
        result = simulation.result()
        watch.play(_AFTERWARDS)
    if len(watch.steps) >= MOST_STEPS:
        raise NotComparable("a run that goes on and on")
    if transcript.not_comparable:
        raise NotComparable(transcript.not_comparable)
    writer = _Writer(simulation, watch.steps, transcript.launches)
    script = writer.script(list(joined))
    return Recording(script, transcript.lines(writer.executors, writer.hosts), result)


def _require_comparable(scenario):
    rdds = scenario.rdds.values()
    obstacles = {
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
        registered = [step["given"] for _, _, step in steps if isinstance(step.get("given"), m.RegisterExecutor)]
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
        return {
            "conf": dict(env.conf.values),
            "pools": None if scenario.pools is None else _pools_xml(scenario.pools),
            "racks": {self.hosts[host]: rack_aliases[rack] for host, rack in racks.items()},
            "executors": [self.executors[executor] for executor in joined],
            "profiles": [profile.model_dump() for profile in scenario.profiles.values()],
            "rdds": [self._rdd(rdd) for rdd in self._rdds],
            "steps": [{"time": time // 1000, "rank": rank} | self._step(step) for time, rank, step in self._steps],
        }

    def _rdd(self, rdd):
        plain = ("id", "partitions", "cache", "barrier", "indeterminate", "order_sensitive")
        checksums = self._simulation.env.conf[settings.CHECKSUM_RETRY]
        return {key: getattr(rdd, key) for key in plain} | {
            "profile": self._simulation.env.profiles.id_of(rdd.profile),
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
        return self._fields(step) | (self._given(step["given"]) if "given" in step else {})

    def _given(self, step):
        written = {"do": type(step).__name__} | self._fields({k: v for k, v in step if k != "time"})
        if isinstance(step, m.StatusUpdate) and step.result and (status := step.result.map_status):
            task = self._launches[step.task_id]
            reader = self._readers[task.binary.output.shuffle_id]
            size = m.of_partition(task.binary.rdd.output, task.partition)
            written["sizes"] = [math.ceil(size * reader.share(reducer)) for reducer in range(reader.partitions)]
            written["checksum"] = 0 if status.version is None else status.version + 1
        return written

    def _fields(self, fields):
        left_out = ("given", "listener", "action", "result")
        return {key: self._value(key, value) for key, value in fields.items() if key not in left_out}

    def _value(self, key, value):
        if key == "executor_ids":
            return [self._value("executor_id", executor) for executor in value]
        if key == "stalled":
            return [self._fields(queue) for queue in value]
        if value is not None and key in ("executor_id", "lane", "host", "worker_host"):
            return (self.hosts if key.endswith("host") else self.executors).get(value, "0")  # 0 never registered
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
