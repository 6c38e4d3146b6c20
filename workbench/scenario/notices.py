"""What is valid in a scenario but may not be what its author meant."""

import re
from collections.abc import Iterator

from sparksim.policies import Master, settings
from sparksim.policies.conf import Time
from sparksim.scenario import resolve
from sparksim.scenario.lineage import parse_location
from sparksim.scenario.model import Scenario


def is_modelled(key: str, scenario: Scenario) -> bool:
    setting = settings.SETTINGS.get(key)
    if setting is None or (setting.since_4 and scenario.spark == "3.5"):
        return False
    return key not in Master.parse(scenario.cluster.master).forced_settings()


def notices(scenario: Scenario) -> Iterator[str]:
    conf, executors = resolve.spark_conf(scenario), resolve.placements(scenario)
    if ignored := [key for key in scenario.conf if not is_modelled(key, scenario)]:
        yield f"ignored, as nothing that is modelled here reads them: {', '.join(ignored)}"
    for key, text in scenario.conf.items():
        setting = settings.SETTINGS.get(key)
        if setting and isinstance(setting.parse, Time) and re.fullmatch(r"0*[1-9][0-9]*", text.strip()):
            unit = setting.parse.unit
            yield f"{key}: {text} has no unit, so it is read as {text.strip()} {unit}, as Spark reads it"
    if int(scenario.conf.get(settings.EXECUTOR_CORES.key, 0)) not in (0, conf[settings.EXECUTOR_CORES]):
        yield f"{settings.EXECUTOR_CORES.key} is ignored, as cluster.cores is given"
    fixed = scenario.cluster.on_demand is None and scenario.plugins.cluster_manager is None
    instances = conf.get(settings.EXECUTOR_INSTANCES)
    if conf[settings.DYNAMIC_ALLOCATION] and fixed:
        yield "dynamic allocation can release executors but will be granted none; add cluster.on_demand"
    elif fixed and instances not in (None, len(executors)):
        yield f"{settings.EXECUTOR_INSTANCES.key} adds or removes no executor, as cluster.executors is given"
    uses_pools = scenario.pools or any(job.pool for job in scenario.jobs)
    if uses_pools and conf[settings.SCHEDULER_MODE] != "FAIR":
        yield f"pools have no effect unless {settings.SCHEDULER_MODE.key} is FAIR"
    if small := [executor.id for executor in executors if executor.cores < conf[settings.TASK_CPUS]]:
        yield f"executor {small[0]} has fewer cores than a task needs, and will run none"
    hosts = {executor.host for executor in executors} | resolve.racks(scenario, executors).keys()
    for name, rdd in scenario.rdds.items():
        entries = ((rdd.locations,),) if isinstance(rdd.locations, str) else rdd.locations or ()
        named = {text for entry in entries for text in entry}
        if fixed and named and not any(parse_location(text).host in hosts for text in named):
            yield f"rdds.{name}.locations: no executor is on any of these hosts, so no task will be local"
