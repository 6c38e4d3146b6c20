"""Runs the steps of the inference, and writes their draft out as a scenario."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean, median_low
from typing import Any

from sparksim.eventlog.inference.caches import infer_caches
from sparksim.eventlog.inference.calibration import OtherRun, infer_contention, match, recompute_slowdown, share_setups
from sparksim.eventlog.inference.cluster import infer_cluster, master_of
from sparksim.eventlog.inference.cuts import infer_cuts
from sparksim.eventlog.inference.draft import CacheNode, Draft, Node, StageNode, Yaml, seconds
from sparksim.eventlog.inference.driver import measure_planning
from sparksim.eventlog.inference.durations import assign_times, measure_core_times
from sparksim.eventlog.inference.endings import Ending, held_guess, hold, infer_endings
from sparksim.eventlog.inference.executors import measure_slowdowns, measure_warmups
from sparksim.eventlog.inference.failures import infer_task_faults
from sparksim.eventlog.inference.jobs import infer_jobs, job_name
from sparksim.eventlog.inference.lineage import build_lineage
from sparksim.eventlog.inference.placement import infer_placement
from sparksim.eventlog.inference.settings import infer_pools, infer_settings
from sparksim.eventlog.inference.warming import measure_setup
from sparksim.eventlog.inference.work import count_keys, measure_overheads
from sparksim.eventlog.limits import LogError
from sparksim.eventlog.profiles import LoggedProfiles, declared_profiles, profile_name
from sparksim.eventlog.recording import Recording, Task
from sparksim.policies import Master, SparkConf, settings
from sparksim.scenario import Scenario, build_scenario, resolve
from sparksim.support.errors import InputError


@dataclass(frozen=True)
class Inferred:
    scenario: Scenario
    guesses: list[str]
    horizon: int  # the log's time up to which the scenario covers it
    endings: list[Ending]  # of the jobs that did not succeed, and are not yet held to that

    def holding(self, endings: list[Ending]) -> "Inferred":
        """With these jobs made to end as they did."""
        if not endings:
            return self
        held = {ending.job for ending in endings}
        return replace(
            self,
            scenario=hold(self.scenario, endings),
            guesses=[*self.guesses, held_guess(endings)],
            endings=[ending for ending in self.endings if ending.job not in held],
        )


def infer_scenario(
    log: Recording, folder: Path | None = None, *, simulate_allocation: bool = True, others: Sequence[Recording] = ()
) -> Inferred:
    """`folder` is where the log lies, and perhaps its pools file. `others` are further runs of the application."""
    with _naming(log):
        draft, conf = _measure(log)
    runs, confs = [], []
    for other in others:
        with _naming(other):
            other_draft, other_conf = _measure(other)
        runs.append(match(draft, other_draft))
        confs.append(other_conf)
    share_setups(draft, runs)
    slowdowns = []
    for run, other_conf in zip(runs, confs, strict=True):
        with _naming(run.draft.log):
            scenario = _infer(run.draft, other_conf, None, simulate_allocation, ()).scenario
        draft.replicas += run.draft.replicas
        slowdowns += [scenario.cluster.recompute_slowdown] * _recomputes(run.draft)
    with _naming(log):
        return _infer(draft, conf, folder, simulate_allocation, runs, slowdowns)


@contextmanager
def _naming(log: Recording) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise LogError(f"{log.name}: {error}") from error


def _recomputes(draft: Draft) -> bool:
    return any(node.misses for node in draft.stage_nodes)


def _measure(log: Recording) -> tuple[Draft, SparkConf]:
    """The steps that need no other run."""
    draft = _whole_part(log)
    draft.master = master_of(log)
    conf = infer_settings(draft)
    measure_core_times(draft, LoggedProfiles(log, conf))
    build_lineage(draft)
    measure_warmups(draft, conf)
    measure_slowdowns(draft)
    measure_setup(draft)
    return draft, conf


def _infer(
    draft: Draft,
    conf: SparkConf,
    folder: Path | None,
    simulate_allocation: bool,
    others: Sequence[OtherRun],
    slowdowns: Sequence[float] = (),
) -> Inferred:
    log = draft.log
    assign_times(draft)
    measure_planning(draft)
    infer_placement(draft, LoggedProfiles(log, conf))
    infer_cuts(draft, conf)
    measure_overheads(draft)
    count_keys(draft)
    local = Master.parse(draft.master)
    max_failures = local.max_failures if local.is_local else conf[settings.TASK_MAX_FAILURES]
    doomed = infer_task_faults(draft, conf, max_failures)
    endings = infer_endings(draft, doomed, conf[settings.EXCLUDE])
    jobs = infer_jobs(draft)
    cluster, values = infer_cluster(draft, conf, simulate_allocation)
    cluster |= infer_caches(draft)
    profiles = {name: profile._asdict() for name, profile in declared_profiles(log).items()}
    machines = {"spark": conf.version, "conf": values, "profiles": profiles, "cluster": cluster | {"recorded": True}}
    draft.slots = resolve.slots(build_scenario(machines, _refusal))
    contention = infer_contention(draft, others)
    read = {parent for node in draft.nodes for parent in node.shuffle}
    data = machines | {
        "name": log.name,
        "seed": log.seed,
        "pools": infer_pools(draft, conf, folder),
        "stage_order": "file",
        "rdds": {node.name: _rdd(node, node in read) | contention.get(node, {}) for node in draft.nodes},
        "jobs": jobs,
        "faults": draft.faults,
    }
    scenario = build_scenario(data, _refusal)
    if scenario.cluster.storage_memory and (_recomputes(draft) or slowdowns):
        slowdown = round(fmean([*slowdowns, *([recompute_slowdown(scenario)] if _recomputes(draft) else [])]), 2)
        scenario = scenario.replace(cluster=dict(scenario.cluster) | {"recompute_slowdown": slowdown})
        draft.guess(f"An evicted partition takes {slowdown:g} times as long to compute again (`recompute_slowdown`).")
    inferred = Inferred(scenario, log.guesses + draft.guesses, draft.horizon, endings)
    return inferred.holding([ending for ending in endings if ending.unexplained])


def _refusal(_: object) -> str:
    return "it cannot be replayed"


def _whole_part(log: Recording) -> Draft:
    """A replay goes up to the last job's end. Only a log in which no job ends is taken as far as its tasks go."""
    ends = [job.finished for job in log.jobs.values() if job.finished is not None]
    horizon = max(ends or [task.finished for task in log.tasks.values() if task.finished is not None], default=None)
    draft = Draft(log, [], horizon or 0)
    for job in sorted(log.jobs.values(), key=lambda job: (job.submitted, job.id)):
        tasks = (task for stage in log.stages_of(job) for task in stage.tasks)
        if job.finished is not None:
            draft.jobs.append(job)
        elif any(task.launched < draft.horizon for task in tasks):
            draft.jobs.append(job)
            draft.guess("An unfinished job ({}) is replayed only as far as it had got.", job_name(job.id))
        else:
            draft.guess("An unfinished job that began after the last whole one ({}) is left out.", job_name(job.id))
    if not draft.jobs:
        cause = "it ends before any task finishes" if log.jobs else "it records no job"
        raise LogError(" ".join([f"there is nothing to replay, as {cause}.", *log.notes]))
    return draft


def _rdd(node: Node, is_shuffled: bool) -> Yaml:
    def each(values: dict[int, Any], missing: Any) -> Any:
        """One value if all partitions agree, and otherwise a list."""
        listed = [values.get(partition, missing) for partition in range(node.partitions)]
        return listed if any(value != listed[0] for value in listed) else listed[0]

    rdd: Yaml = {
        "partitions": None if node.narrow else node.partitions,
        "narrow": [parent.name for parent in node.narrow],
        "shuffle": [parent.name for parent in node.shuffle],
        "time": each({partition: seconds(time) for partition, time in node.time.items()}, 0),
        "cache": isinstance(node, CacheNode),
        "cut": node.cut,
    }
    if node.locations:
        rdd |= {"locations": each(node.locations, []), "replicas": node.replicas}
    elif not node.follows_shuffle and len(node.shuffle) == 1 and not node.narrow and node.time:
        rdd["locations"] = []
    if node.shuffle and node.skew:
        rdd["skew"] = skew if isinstance(skew := each(node.skew, max(node.skew.values())), list) else None
    if isinstance(node, CacheNode) and node.block_size:
        rdd |= {"cache_size": node.block_size * node.partitions, "cache_on_disk": node.on_disk}
    if isinstance(node, StageNode):
        if node.strays:
            rdd["recompute"] = each({partition: seconds(time) for partition, time in node.recompute.items()}, 0)
        done = node.first_successes()

        def measured(metric: Callable[[Task], int]) -> Any:
            """A task with no logged success is taken to be like its stage's others."""
            values = {partition: metric(task) for partition, task in done.items()}
            return each(values, median_low(values.values() or [0]))

        rdd |= {
            "records": measured(lambda task: task.records),
            "planning": seconds(node.planning),
            "overhead": seconds(node.overhead),
            "keys": node.keys,
            "setup": seconds(node.setup),
            "profile": profile_name(node.stage.profile),
            "ran_cold": node.ran_cold,
            "cold_start": seconds(node.cold_start),
            "warmup": [seconds(time) for time in node.warmup],
            "frees": [cache.name for cache in node.frees],
            "barrier": node.stage.barrier,
            "indeterminate": node.stage.indeterminate and is_shuffled,
        }
        if is_shuffled:
            rdd["output"] = measured(lambda task: task.shuffle_written)
            rdd["shared_output"] = True
    return rdd
