"""What a scenario's settings and cluster come to, once every default is filled in."""

from dataclasses import dataclass
from itertools import count

from sparksim.messages import ExecutorSpec
from sparksim.policies import Master, ResourceProfile, SparkConf, settings
from sparksim.scenario import limits
from sparksim.scenario.cluster import Executors
from sparksim.scenario.lineage import Slots
from sparksim.scenario.model import Scenario
from sparksim.scenario.values import Problem, microseconds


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
    sizes = {group.cores or 1 for group in executor_groups(scenario)}
    return sizes.pop() if len(sizes) == 1 else 1


@dataclass(frozen=True)
class Placement:
    """One listed executor."""

    id: str
    host: str
    cores: int
    group: Executors

    def spec(self) -> tuple[int, ExecutorSpec]:
        slowdown, warmup = self.group.slowdown, microseconds(self.group.warmup)
        spec = ExecutorSpec(executor_id=self.id, host=self.host, cores=self.cores, slowdown=slowdown, warmup=warmup)
        return microseconds(self.group.joins), spec


def placements(scenario: Scenario) -> list[Placement]:
    groups, cores = executor_groups(scenario), default_cores(scenario)
    if sum(group.count for group in groups) > limits.EXECUTORS:
        raise Problem(f"together these are past the limit of {limits.EXECUTORS:,} executors", "cluster", "executors")
    named = {group.id for group in groups}
    if scenario.cluster.on_demand:
        named.update(grant.id for grant in scenario.cluster.on_demand.grants)
    numbers = (str(number) for number in count(1) if str(number) not in named)
    found = []
    for group in groups:
        for _ in range(group.count):
            executor_id = group.id or next(numbers)
            found.append(Placement(executor_id, group.host or f"host-{executor_id}", group.cores or cores, group))
    return found


def slots(scenario: Scenario) -> Slots:
    """With the listed executors, or with as many as can be asked for."""
    conf, offer = spark_conf(scenario), scenario.cluster.on_demand
    fit = ResourceProfile.from_conf(conf).slots
    listed = [fit(executor.cores) for executor in placements(scenario)]
    each, asked = fit(default_cores(scenario)), 0
    if offer:
        dynamic = conf[settings.DYNAMIC_ALLOCATION]
        asked = min(offer.capacity, conf.get(settings.MAX_EXECUTORS if dynamic else settings.EXECUTOR_INSTANCES) or 0)
    return Slots(max(1, sum(listed), asked * each), max(1, *listed or [each]))


def racks(scenario: Scenario, executors: list[Placement]) -> dict[str, str]:
    """The rack of each host that has one."""
    pairs = [(host, rack) for rack, hosts in scenario.cluster.racks.items() for host in hosts]
    pairs += [(executor.host, executor.group.rack) for executor in executors if executor.group.rack]
    rack_of: dict[str, str] = {}
    for host, rack in pairs:
        if rack_of.setdefault(host, rack) != rack:
            raise Problem(f"the host {host!r} is in two racks, {rack_of[host]!r} and {rack!r}; keep one", "cluster")
    return rack_of


def spark_conf(scenario: Scenario) -> SparkConf:
    """The settings as the driver would see them."""
    master = Master.parse(scenario.cluster.master)
    forced, cores = master.forced_settings(), {settings.EXECUTOR_CORES.key: str(default_cores(scenario))}
    if master.kind == "standalone" and settings.EXECUTOR_CORES.key not in scenario.conf:
        cores = {}  # its executors take a whole worker, and the driver is not told how large that is
    return SparkConf(scenario.conf | cores | forced, scenario.spark)
