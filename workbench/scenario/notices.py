"""What is valid in a scenario but may not be what its author meant."""

import re
from collections.abc import Iterator

from sparksim.policies import SparkConf, settings
from sparksim.policies.conf import Time
from sparksim.scenario import resolve
from sparksim.scenario.conf import ONLY_FOR_CUTS, instead_of, is_modelled, read_by_cuts
from sparksim.scenario.lineage import parse_location
from sparksim.scenario.model import Pool, Scenario
from sparksim.scenario.values import format_seconds
from sparksim.support.errors import nearest, quoted, shortened, some

_HINTS_SHOWN = 3
_IGNORED_SHOWN = 50


def notices(scenario: Scenario) -> Iterator[str]:
    conf, executors = resolve.spark_conf(scenario), resolve.placements(scenario)
    yield from _settings(scenario, conf)
    fixed = scenario.cluster.on_demand is None and scenario.plugins.cluster_manager is None
    instances = conf.get(settings.EXECUTOR_INSTANCES)
    if conf[settings.DYNAMIC_ALLOCATION]:
        if fixed:
            yield "dynamic allocation can release executors but will be granted none; add cluster.on_demand"
    elif instances is not None and (instances < len(executors) or (fixed and instances > len(executors))):
        yield f"{settings.EXECUTOR_INSTANCES.key} adds or removes no executor, as cluster.executors is given"
    profiles = resolve.profiles(scenario, conf)
    if small := [each.id for each in executors if each.cores < profiles[each.profile].task_cpus]:
        yield f"executor {shortened(small[0])} has fewer cores than a task needs, and will run none"
    yield from _pools(scenario, conf)
    if once := [each.name for each in scenario.named_jobs if each.job.every is not None and each.job.repeat == 1]:
        yield f"`every` has no effect on a job that runs once ({some(once, _HINTS_SHOWN)}); add `repeat`"
    if fixed and any(rdd.listed_locations for rdd in scenario.rdds.values()):
        yield from _locations(scenario, [*(e.host for e in executors), *resolve.racks(scenario, executors)])


def _settings(scenario: Scenario, conf: SparkConf) -> Iterator[str]:
    idle = ONLY_FOR_CUTS - read_by_cuts(scenario)
    if ignored := [key for key in scenario.conf if key in idle or not is_modelled(key, scenario)]:
        yield f"ignored, as nothing that is modelled here reads them: {some(ignored, _IGNORED_SHOWN)}"
    hints = ((key, instead_of(key)) for key in ignored[:_IGNORED_SHOWN] if key not in settings.SETTINGS)
    yield from [f"{shortened(key, 80)} is ignored; {hint}" for key, hint in hints if hint][:_HINTS_SHOWN]
    for setting, name in settings.named(scenario.conf, conf.release):
        if isinstance(setting.parse, Time) and is_modelled(key := name.key, scenario):
            text, unit = name.translate(scenario.conf[key].strip()), setting.parse.unit
            if text.isdigit() and int(text):
                yield f"{key}: {text} has no unit, so it is read as {int(text)} {unit}, as Spark reads it"
            elif not text.isdigit() and Time("ms", signed=True)(text) != conf[setting]:
                read = format_seconds(conf[setting] / 1e6)
                yield f"{key}: {text} is read as {read}, as Spark cuts this setting to whole seconds"
    own = SparkConf(scenario.conf).get(settings.EXECUTOR_CORES)
    if settings.EXECUTOR_CORES.key in scenario.conf and own != conf[settings.EXECUTOR_CORES]:
        yield f"{settings.EXECUTOR_CORES.key} is ignored, as cluster.cores is given"


def _pools(scenario: Scenario, conf: SparkConf) -> Iterator[str]:
    used = dict.fromkeys(job.pool for job in scenario.actions if job.pool)
    declared = scenario.pools not in (None, {"default": Pool()})  # which only says what an older Spark would do
    if (declared or used) and conf[settings.SCHEDULER_MODE] != "FAIR":
        yield f"pools have no effect unless {settings.SCHEDULER_MODE.key} is FAIR"
    # A pool need not be declared, so only one that is nearly the name of an unused one is suspect.
    unused = [name for name in scenario.pools or () if name not in used]
    for name in [name for name in used if name not in (scenario.pools or ())][:_HINTS_SHOWN]:
        if close := nearest(name, unused, 0.65):
            yield f"the pool {quoted(name)} is not declared, so it has the defaults; did you mean {quoted(close)}?"


def _locations(scenario: Scenario, hosts: list[str]) -> Iterator[str]:
    """Data may lie on a host with no executor, but not often all of it, nor on a host that is named unlike the rest."""
    known, families = set(hosts), {_family(host) for host in hosts}
    nowhere = []
    odd: dict[str, str] = {}
    for name, rdd in scenario.rdds.items():
        entries = rdd.listed_locations
        named = [parse_location(text).host for text in dict.fromkeys(text for entry in entries for text in entry)]
        if named and known.isdisjoint(named):
            nowhere.append(name)
        else:
            odd |= {host: name for host in named if host not in known and _family(host) not in families}
    if nowhere:
        yield (
            f"no executor is on any host in the locations of {some(nowhere, _HINTS_SHOWN)}, so no task there will be "
            f"local; the hosts are {some(dict.fromkeys(hosts), _HINTS_SHOWN) or 'none'}"
        )
    for host in list(odd)[:_HINTS_SHOWN]:
        if close := nearest(host, hosts, 0.8):
            yield f"rdds.{shortened(odd[host])}.locations: no executor is on {quoted(host)}; did you mean {close!r}?"


def _family(host: str) -> str:
    """What hosts that are numbered, or lettered, have in common."""
    return re.sub(r"[0-9]+|(?<![a-z])[a-z]$|[A-Z]$", "", host)
