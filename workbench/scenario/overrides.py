"""What-if changes to a scenario: --executors, --cores, --conf and --seed."""

from collections.abc import Callable, Iterable, Mapping
from itertools import count
from typing import Any

from sparksim.errors import InputError, quoted
from sparksim.policies import Master, SettingError, SparkConf, settings
from sparksim.scenario import limits, resolve
from sparksim.scenario.checks import misspelt_setting
from sparksim.scenario.cluster import Executors
from sparksim.scenario.faults import kind_of
from sparksim.scenario.loader import build_scenario, with_pools_read
from sparksim.scenario.model import Scenario
from sparksim.scenario.notices import is_modelled


def parse_conf(pairs: Iterable[str]) -> dict[str, str]:
    conf = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"--conf {quoted(pair)}: write KEY=VALUE, such as spark.locality.wait=0s")
        conf[key.strip()] = value
    return conf


def override(
    scenario: Scenario,
    *,
    executors: int | None = None,
    cores: int | None = None,
    conf: Mapping[str, object] | None = None,
    seed: int | None = None,
    notify: Callable[[str], object] = lambda _: None,
) -> Scenario:
    """A changed copy. `notify` is told of anything else that had to change with it."""
    given = {key: str(value) for key, value in (conf or {}).items()}
    if executors is None and cores is None and seed is None and not given:
        return scenario
    asked = _checked(scenario, given)
    data: dict[str, Any] = dict(scenario) | {"conf": scenario.conf | given, "cluster": dict(scenario.cluster)}
    dynamic = SparkConf(data["conf"], scenario.spark)[settings.DYNAMIC_ALLOCATION]
    # Left as mere settings, these two would lose to the cluster section and change nothing.
    if cores is None and settings.EXECUTOR_CORES in asked:
        cores = asked[settings.EXECUTOR_CORES]
    if executors is None and settings.EXECUTOR_INSTANCES in asked and not dynamic:
        executors = asked[settings.EXECUTOR_INSTANCES]
    if settings.ALLOCATION_FILE in asked:
        data["pools"] = None
    if seed is not None:
        data["seed"] = seed
    if executors is not None:
        if dynamic and settings.DYNAMIC_ALLOCATION in asked:
            raise InputError("--executors fixes the number of executors; use spark.dynamicAllocation.maxExecutors")
        if dynamic:
            notify(f"{executors} fixed executors were asked for, so dynamic allocation is turned off")
            data["conf"][settings.DYNAMIC_ALLOCATION.key] = "false"
        _resize(scenario, data, executors, notify)
    if cores is not None:
        _set_cores(scenario, data, cores)
    return with_pools_read(build_scenario(data, lambda _: "with these options"))


def _checked(scenario: Scenario, given: dict[str, str]) -> SparkConf:
    """A setting that would change nothing is refused, as the result would pass for a prediction."""
    asked = SparkConf(given, scenario.spark)
    for key in given:
        if is_modelled(key, scenario):
            try:
                asked.get(settings.SETTINGS[key])
            except SettingError as error:
                raise InputError(f"--conf {error}") from None
        elif key in settings.SETTINGS:
            where = f"Spark {scenario.spark}" if settings.SETTINGS[key].since_4 else scenario.cluster.master
            raise InputError(f"--conf {key}: this has no effect in {where}; leave it out")
        elif known := misspelt_setting(key) or misspelt_setting(f"spark.{key}"):
            raise InputError(f"--conf {key}: unknown setting; did you mean {known!r}?")
        else:
            raise InputError(
                f"--conf {key}: the model ignores this setting, so it cannot predict its effect; "
                "leave it out (`sparksim settings` lists those that it reads)"
            )
    return asked


def _resize(scenario: Scenario, data: dict[str, Any], wanted: int, notify: Callable[[str], object]) -> None:
    """Keeps the first executors, and adds copies of the last, each on a new host."""
    if not 0 <= wanted <= limits.EXECUTORS:
        raise InputError(f"--executors takes 0 to the limit of {limits.EXECUTORS:,}, not {wanted:,}")
    if Master.parse(scenario.cluster.master).is_local:
        if wanted != 1:
            raise InputError(f"in {scenario.cluster.master} the driver is the only executor; use --cores")
        return
    data["conf"].pop(settings.EXECUTOR_INSTANCES.key, None)
    listed = resolve.placements(scenario)
    kept, dropped = listed[:wanted], listed[wanted:]
    groups = [e.group.model_copy(update={"count": 1, "id": e.id, "cores": e.cores}) for e in kept]
    last = groups[-1] if groups else Executors()
    on_demand = scenario.cluster.on_demand
    taken = {name for executor in listed for name in (executor.id, executor.host.removeprefix("host-"))}
    taken.update(grant.id for grant in (on_demand.grants if on_demand else ()) if grant.id)
    new_ids = (str(number) for number in count(1) if str(number) not in taken)
    rack = resolve.racks(scenario, listed).get(kept[-1].host) if kept else None
    for _ in range(wanted - len(groups)):
        groups.append(last.model_copy(update={"id": next(new_ids), "host": None, "rack": rack}))
    data["cluster"] |= {"executors": tuple(groups), "cores": resolve.default_cores(scenario)}
    racks = {name: list(hosts) for name, hosts in scenario.cluster.racks.items()}
    for executor in dropped:  # its host may still hold data
        if executor.group.rack:
            racks.setdefault(executor.group.rack, []).append(executor.host)
    data["cluster"]["racks"] = racks
    if on_demand and on_demand.capacity < wanted:
        data["cluster"]["on_demand"] = on_demand.model_copy(update={"capacity": wanted})
    gone = {"executor": {e.id for e in dropped}, "host": {e.host for e in dropped} - {e.host for e in kept}}
    data["faults"] = []
    for fault in scenario.faults:
        if any(value in gone.get(key.rpartition("_")[2], ()) for key, value in fault):
            notify(f"a {kind_of(fault)} fault is left out, as its executor is not among the first {wanted}")
        else:
            data["faults"].append(fault)


def _set_cores(scenario: Scenario, data: dict[str, Any], cores: int) -> None:
    if not 1 <= cores <= limits.CORES:
        raise InputError(f"--cores takes 1 to the limit of {limits.CORES:,}, not {cores:,}")
    data["conf"].pop(settings.EXECUTOR_CORES.key, None)
    cluster, master = data["cluster"], Master.parse(scenario.cluster.master)
    if master.is_local:
        cluster["master"] = f"local[{cores},{master.max_failures}]"
        return
    cluster["cores"] = cores
    if isinstance(cluster["executors"], tuple):
        cluster["executors"] = tuple(group.model_copy(update={"cores": None}) for group in cluster["executors"])
