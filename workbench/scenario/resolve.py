"""What a scenario's settings and cluster come to, once every default is filled in."""

from collections import Counter
from functools import partial
from itertools import chain, count, filterfalse, islice, repeat
from typing import NamedTuple

from sparksim.messages import SECOND, ExecutorSpec, TaskLocation, builder
from sparksim.policies import Master, ResourceProfileManager, SparkConf, settings
from sparksim.policies.resources import CORES
from sparksim.scenario import limits
from sparksim.scenario.cluster import Executors, Grant
from sparksim.scenario.lineage import Site, Slots
from sparksim.scenario.model import Scenario
from sparksim.scenario.values import Problem, microseconds

FIRST_WAVE = 60  # executors that join within so many seconds of the first were asked for at the start
_executor_spec = builder(ExecutorSpec)


def executor_groups(scenario: Scenario) -> tuple[Executors, ...]:
    cluster, master = scenario.cluster, Master.parse(scenario.cluster.master)
    if master.is_local:
        return (Executors(id="driver", host="localhost", cores=master.threads),)
    if isinstance(cluster.executors, tuple):
        return cluster.executors
    if cluster.executors is not None:
        return (Executors(count=cluster.executors),)
    conf = SparkConf(scenario.conf, scenario.spark)
    instances = conf.get(settings.EXECUTOR_INSTANCES)
    if cluster.on_demand and (instances is not None or conf[settings.DYNAMIC_ALLOCATION]):
        return ()  # they will be asked for
    return (Executors(count=1 if instances is None else instances),)


def default_cores(scenario: Scenario) -> int:
    """The size of an executor that does not give its own, such as one granted on demand."""
    conf = SparkConf(scenario.conf, scenario.spark)
    if scenario.cluster.cores is not None or settings.EXECUTOR_CORES in conf:
        return scenario.cluster.cores or conf[settings.EXECUTOR_CORES]
    sizes = {group.cores or 1 for group in executor_groups(scenario) if not group.profile}
    return sizes.pop() if len(sizes) == 1 else 1


class Placement(NamedTuple):
    """One listed executor."""

    id: str
    host: str
    cores: int
    group: Executors
    profile: int = 0

    def spec(self) -> tuple[int, ExecutorSpec]:
        slowdown, warmup = float(self.group.slowdown), microseconds(self.group.warmup)
        spec = _executor_spec(
            executor_id=self.id,
            host=self.host,
            cores=self.cores,
            slowdown=slowdown,
            warmup=warmup,
            profile=self.profile,
        )
        return microseconds(self.group.joins), spec


_placement = partial(tuple.__new__, Placement)  # twice as fast as its constructor


def placements(scenario: Scenario) -> list[Placement]:
    groups, cores = executor_groups(scenario), default_cores(scenario)
    if sum(group.count for group in groups) > limits.EXECUTORS:
        raise Problem(f"together these are past the limit of {limits.EXECUTORS:,} executors", "cluster", "executors")
    named = {group.id for group in groups}
    if scenario.cluster.on_demand:
        named.update(grant.id for grant in scenario.cluster.on_demand.grants)
    numbers = filterfalse(named.__contains__, map(str, count(1)))
    profile_ids = {name: number for number, name in enumerate(scenario.profiles, 1)}
    found: list[Placement] = []
    for group in groups:
        profile = profile_ids.get(group.profile or "", 0)
        asked = scenario.profiles[group.profile].executor.get(CORES) if group.profile else None
        ids, own_cores = [group.id] * group.count if group.id else islice(numbers, group.count), group.cores or asked
        host, size = group.host, own_cores or cores
        found += map(_placement, [(each, host or f"host-{each}", size, group, profile) for each in ids])
    return found


def slots(scenario: Scenario) -> dict[str | None, Slots]:
    """For each profile by its name: with the listed executors, or with as many as can be asked for."""
    conf = spark_conf(scenario)
    asked = _most_asked(scenario, conf)
    known, found = profiles(scenario, conf), {}
    kinds = Counter((executor.profile, executor.cores) for executor in placements(scenario))
    for name in None, *scenario.profiles:
        profile = known[known.id_of(name)]
        listed = [
            (known.room(*kind).slots(profile), number) for kind, number in kinds.items() if profile.suits(kind[0])
        ]
        each = known.granted_slots(profile, default_cores(scenario))
        largest = max((fit for fit, _ in listed), default=each)
        found[name] = Slots(max(1, sum(fit * number for fit, number in listed), asked * each), max(1, largest))
    return found


def _most_asked(scenario: Scenario, conf: SparkConf) -> int:
    offer, dynamic = scenario.cluster.on_demand, conf[settings.DYNAMIC_ALLOCATION]
    most = conf.get(settings.MAX_EXECUTORS if dynamic else settings.EXECUTOR_INSTANCES) or 0
    return min(offer.capacity, most) if offer else 0


def data_hosts(scenario: Scenario) -> list[str]:
    """Where replicas lie: with the listed executors, and with the first to be granted if their number is bounded."""
    listed, offer = placements(scenario), scenario.cluster.on_demand
    hosts = [executor.host for executor in listed]
    if offer and (asked := _most_asked(scenario, spark_conf(scenario))) < limits.EXECUTORS:
        named = {each.id for each in listed} | {grant.id for grant in offer.grants}
        numbers = filterfalse(named.__contains__, map(str, count(1)))
        for grant in islice(chain(offer.grants, repeat(Grant())), max(0, asked - len(listed))):
            executor_id = grant.id or next(numbers)
            hosts.append(grant.host or f"host-{executor_id}")
    return list(dict.fromkeys(hosts))


def site(scenario: Scenario) -> Site:
    return Site(slots(scenario), tuple(map(TaskLocation, data_hosts(scenario))))


def starting_cores(scenario: Scenario) -> int:
    """The cores of the executors that the application starts with, without those that replace them later."""
    listed = placements(scenario)
    if not listed:
        instances = SparkConf(scenario.conf, scenario.spark).get(settings.EXECUTOR_INSTANCES)
        return (instances or 0) * default_cores(scenario)
    first = min(each.group.joins for each in listed)
    return sum(each.cores for each in listed if each.group.joins <= first + FIRST_WAVE)


def stops_after(scenario: Scenario) -> float:
    """By default an application stops with its last job, or under dynamic allocation once executors have idled out."""
    if scenario.stops_after is not None:
        return scenario.stops_after
    conf = spark_conf(scenario)
    return conf[settings.IDLE_TIMEOUT] / SECOND if conf[settings.DYNAMIC_ALLOCATION] else 0


def racks(scenario: Scenario, executors: list[Placement]) -> dict[str, str]:
    """The rack of each host that has one."""
    pairs = [(host, rack) for rack, hosts in scenario.cluster.racks.items() for host in hosts]
    pairs += [(executor.host, executor.group.rack) for executor in executors if executor.group.rack]
    rack_of: dict[str, str] = {}
    for host, rack in pairs:
        if rack_of.setdefault(host, rack) != rack:
            raise Problem(f"the host {host!r} is in two racks, {rack_of[host]!r} and {rack!r}; keep one", "cluster")
    return rack_of


def profiles(scenario: Scenario, conf: SparkConf) -> ResourceProfileManager:
    return ResourceProfileManager(conf, {name: (each.task, each.executor) for name, each in scenario.profiles.items()})


def spark_conf(scenario: Scenario) -> SparkConf:
    """The settings as the driver would see them."""
    master = Master.parse(scenario.cluster.master)
    forced, cores = master.forced_settings(), {settings.EXECUTOR_CORES.key: str(default_cores(scenario))}
    if master.kind == "standalone" and settings.EXECUTOR_CORES.key not in scenario.conf:
        cores = {}  # its executors take a whole worker, and the driver is not told how large that is
    given = {key: value for key, value in scenario.conf.items() if not master.ignores(key)}
    return SparkConf(given | cores | forced, scenario.spark)
