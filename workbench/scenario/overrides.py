"""What-if changes to a scenario: its cluster, settings and seed, and then the partitions that follow from them."""

from collections import Counter
from collections.abc import Iterable
from itertools import count, islice
from pathlib import Path
from typing import Any, Unpack

from sparksim.policies import Master, SettingError, SparkConf, settings
from sparksim.policies.conf import Setting
from sparksim.scenario import limits, resolve
from sparksim.scenario.arrivals import rearranged, refuse_executor_count
from sparksim.scenario.changes import ChangeOptions, Changes
from sparksim.scenario.cluster import Executors
from sparksim.scenario.conf import dormant, instead_of, is_modelled, misspelt_setting, read_by_cuts, unread
from sparksim.scenario.faults import kind_of
from sparksim.scenario.loader import build_scenario, with_pools_read
from sparksim.scenario.model import Scenario
from sparksim.scenario.moving import moved
from sparksim.scenario.pools import read_pools
from sparksim.scenario.recutting import recut
from sparksim.scenario.values import Notify, ignore
from sparksim.support.errors import InputError, shortened


def override(
    scenario: Scenario, changes: Changes | None = None, /, *, notify: Notify = ignore, **options: Unpack[ChangeOptions]
) -> Scenario:
    """A changed copy. `notify` is told of anything else that had to change with it."""
    if changes is not None and changes.calibrate:
        raise InputError("--calibrate is for an event log; give it to `import`, which writes what it learns")
    changes = (changes or Changes()).then(Changes.of(**options))
    changed, rest = rearranged(scenario, changes, notify) if scenario.cluster.recorded else (scenario, changes)
    return recut(scenario, _reconfigure(changed, rest, notify), changes)


def _reconfigure(scenario: Scenario, changes: Changes, notify: Notify) -> Scenario:
    """With the cluster, the settings and the seed that are asked for."""
    executors, cores, seed, given = changes.executors, changes.cores, changes.seed, dict(changes.conf)
    if executors is None and cores is None and seed is None and not given:
        return scenario
    asked = _checked(scenario, given)
    # Under today's names, as an old one would lose to the scenario's.
    given = {each.key: name.translate(given[name.key].strip()) for each, name in settings.named(given, asked.release)}
    data: dict[str, Any] = dict(scenario) | {"conf": scenario.conf | given, "cluster": dict(scenario.cluster)}
    dynamic = SparkConf(data["conf"], scenario.spark)[settings.DYNAMIC_ALLOCATION]
    # Left as mere settings, these two would lose to the cluster section and change nothing.
    cores = _agreed("--cores", cores, asked, settings.EXECUTOR_CORES)
    if executors is not None or not dynamic:
        executors = _agreed("--executors", executors, asked, settings.EXECUTOR_INSTANCES)
    if settings.ALLOCATION_FILE in asked:
        # Read here, as a file's name need not be text that a scenario can hold.
        data["pools"] = read_pools(data["conf"].pop(settings.ALLOCATION_FILE.key), Path(), notify=notify)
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
    changed = with_pools_read(build_scenario(data, lambda _: "with these options"), notify=notify)
    _check_effect(changed, given, notify)
    return moved(scenario, changed)


def _agreed(option: str, value: int | None, asked: SparkConf, setting: Setting[int]) -> int | None:
    if setting not in asked:
        return value
    if value not in (None, asked[setting]):
        raise InputError(f"{option} {value} and --conf {setting.key}={asked[setting]} disagree; give one of them")
    return asked[setting]


def _check_effect(changed: Scenario, given: Iterable[str], notify: Notify) -> None:
    conf, master = SparkConf(changed.conf, changed.spark), Master.parse(changed.cluster.master)
    for key in (key for key in given if key not in read_by_cuts(changed)):
        if reason := unread(key, conf, master):
            raise InputError(f"--conf {key}: {reason}")
        if reason := dormant(key, conf, master):
            notify(f"--conf {key} changes nothing, as {reason}")


def _checked(scenario: Scenario, given: dict[str, str]) -> SparkConf:
    """A setting that would change nothing is refused, as the result would pass for a prediction."""
    asked = SparkConf(given, scenario.spark)
    for key, text in given.items():
        if len(text) > limits.SETTING_CHARACTERS:
            raise InputError(f"--conf {shortened(key)}: past the limit of {limits.SETTING_CHARACTERS:,} characters")
        if is_modelled(key, scenario):
            try:
                for setting, _ in settings.named({key: text}, asked.release):
                    asked.get(setting)
            except SettingError as error:
                raise InputError(f"--conf {error}") from None
        elif key in settings.SETTINGS:
            where = scenario.cluster.master if settings.SETTINGS[key] in asked else f"Spark {scenario.spark}"
            raise InputError(f"--conf {key}: this has no effect in {where}; leave it out")
        elif known := misspelt_setting(key):
            raise InputError(f"--conf {key}: unknown setting; did you mean {known!r}?")
        else:
            mend = instead_of(key) or "leave it out (`sparksim settings` lists those that it reads)"
            problem = "the model ignores this setting, so it cannot predict its effect"
            raise InputError(f"--conf {shortened(key, 80)}: {problem}; {mend}")
    return asked


def _resize(scenario: Scenario, data: dict[str, Any], wanted: int, notify: Notify) -> None:
    """Keeps the first executors, and adds copies of the last, each on a new host."""
    if not 1 <= wanted <= limits.EXECUTORS:
        raise InputError(f"--executors takes 1 to the limit of {limits.EXECUTORS:,}, not {wanted:,}")
    if Master.parse(scenario.cluster.master).is_local:
        if wanted != 1:
            raise InputError(f"in {scenario.cluster.master} the driver is the only executor; use --cores")
        return
    data["conf"].pop(settings.EXECUTOR_INSTANCES.key, None)
    listed = resolve.placements(scenario)
    refuse_executor_count(scenario)
    if len(listed) == wanted and scenario.cluster.executors is not None:
        return
    kept, dropped = listed[:wanted], listed[wanted:]
    groups = [e.group.model_copy(update={"count": 1, "id": e.id, "cores": e.cores}) for e in kept]
    last = groups[-1] if groups else Executors()
    on_demand = scenario.cluster.on_demand
    taken = {name for executor in listed for name in (executor.id, executor.host.removeprefix("host-"))}
    taken.update(grant.id for grant in (on_demand.grants if on_demand else ()) if grant.id)
    new_ids = (str(number) for number in count(1) if str(number) not in taken)
    rack_of = resolve.racks(scenario, listed)
    for new_id in islice(new_ids, wanted - len(groups)):
        rack = rack_of.get(f"host-{new_id}") or (rack_of.get(kept[-1].host) if kept else None)
        groups.append(last.model_copy(update={"id": new_id, "host": None, "rack": rack}))
    data["cluster"] |= {"executors": tuple(groups), "cores": resolve.default_cores(scenario)}
    racks = {name: list(hosts) for name, hosts in scenario.cluster.racks.items()}
    for executor in dropped:  # its host may still hold data
        if executor.group.rack:
            racks.setdefault(executor.group.rack, []).append(executor.host)
    data["cluster"]["racks"] = racks
    if on_demand and on_demand.capacity < wanted:
        data["cluster"]["on_demand"] = on_demand.model_copy(update={"capacity": wanted})
    gone = {"executor": {e.id for e in dropped}, "host": {e.host for e in dropped} - {e.host for e in kept}}
    data["faults"], left_out = [], Counter[str]()
    for fault in scenario.faults:
        if any(value in gone.get(key.rpartition("_")[2], ()) for key, value in fault):
            left_out[kind_of(fault)] += 1
        else:
            data["faults"].append(fault)
    for kind, number in left_out.items():
        faults = (
            f"a {kind} fault is left out, as its" if number == 1 else f"{number} {kind} faults are left out, as their"
        )
        notify(f"{faults} executor is not among the first {wanted}")


def _set_cores(scenario: Scenario, data: dict[str, Any], cores: int) -> None:
    if not 1 <= cores <= limits.CORES:
        raise InputError(f"--cores takes 1 to the limit of {limits.CORES:,}, not {cores:,}")
    if settings.EXECUTOR_CORES.key in data["conf"]:  # that it is set at all matters to standalone (SPEC-3)
        data["conf"][settings.EXECUTOR_CORES.key] = str(cores)
    cluster, master = data["cluster"], Master.parse(scenario.cluster.master)
    if master.is_local:
        failures = f",{master.max_failures}" if master.max_failures > 1 else ""
        cluster |= {"master": f"local[{cores}{failures}]", "cores": None}
        return
    cluster["cores"] = cores
    if isinstance(cluster["executors"], tuple):
        cluster["executors"] = tuple(group.model_copy(update={"cores": None}) for group in cluster["executors"])
