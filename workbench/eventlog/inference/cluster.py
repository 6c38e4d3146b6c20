"""The scenario's cluster: which executors came and went, and why."""

from bisect import bisect_right
from collections import Counter, deque
from statistics import median_low

from sparksim.eventlog import guess
from sparksim.eventlog.inference.allocation import infer_grants, release_times
from sparksim.eventlog.inference.draft import Draft, Yaml, seconds
from sparksim.eventlog.inference.driver import revive_phase
from sparksim.eventlog.inference.executors import decommission_times, reason_delay
from sparksim.eventlog.inference.jobs import job_name
from sparksim.eventlog.inference.placement import OTHER_RACK, SAME_RACK
from sparksim.eventlog.profiles import LoggedProfiles, profile_name
from sparksim.eventlog.recording import LogExecutor, Recording, Removal
from sparksim.messages import MILLISECOND
from sparksim.policies import Master, SparkConf, settings

_DEFAULT_STARTUP = 10_000  # milliseconds, for an executor in a log that does not show how long any took


def master_of(log: Recording) -> str | None:
    # The local executor was called "localhost" and "<driver>" before it was "driver".
    if list(log.executors) == ["driver"] or (len(log.executors) <= 1 and (log.master or "").startswith("local")):
        failures = (log.master or "").rstrip("]").partition(",")[2].strip() or "1"
        threads = max(1, sum(executor.cores for executor in log.executors.values()))
        return f"local[{threads},{max(1, int(failures))}]".replace(",1]", "]")
    return None if (log.master or "").startswith("local") else log.master


def infer_cluster(draft: Draft, conf: SparkConf, simulate_allocation: bool) -> tuple[Yaml, dict[str, str]]:
    """The `cluster` section, and the settings as they must be to go with it. Adds the faults on executors."""
    master, values = draft.master, dict(conf.values)
    sized = values.pop(settings.EXECUTOR_CORES.key, None) is not None
    cluster: Yaml = {"master": master, **_delays(draft), "racks": _racks(draft, master)}
    cluster["revive_phase"] = seconds(revive_phase(draft, conf[settings.REVIVE_INTERVAL] // MILLISECOND))
    dynamic = conf[settings.DYNAMIC_ALLOCATION] and simulate_allocation
    if not dynamic:
        values.pop(settings.EXECUTOR_INSTANCES.key, None)  # a request, where the log has the facts
    if Master.parse(master).is_local:
        return cluster, values
    executors = sorted((each for each in draft.log.executors.values() if each.cores), key=lambda each: each.added)
    sizes = Counter(each.cores for each in executors if not each.profile)
    cores = cluster["cores"] = sizes.most_common(1)[0][0] if sizes else conf[settings.EXECUTOR_CORES]
    if sized:  # that it is set at all matters to standalone (SPEC-3)
        values[settings.EXECUTOR_CORES.key] = str(cores)
    released = release_times(draft, conf)
    if dynamic:
        listed, cluster["on_demand"] = _on_demand(draft, conf, executors, cores)
    else:
        if conf[settings.DYNAMIC_ALLOCATION]:
            values[settings.DYNAMIC_ALLOCATION.key] = "false"
            draft.guess("Dynamic allocation is not simulated: executors come and go at their recorded times.")
        values |= _release(draft, executors, released)
        listed, cluster["on_demand"] = _replacements(draft, conf, executors, released, cores)
    # Under dynamic allocation, one that came unasked brings its profile's count up to the log's, and never past it.
    counts: dict[str, int] = {}
    for profile in {each.profile for each in executors}:
        alike = [each for each in executors if each.profile == profile]
        departures = sorted(released.get(each.id, each.removed) for each in alike if each.removed is not None)
        counts |= {each.id: number - bisect_right(departures, each.added) for number, each in enumerate(alike, 1)}
    cluster["executors"] = [
        _traits(draft, each)
        | {"joins": draft.clock(each.added)}
        | ({} if each.cores == cores and not each.profile else {"cores": each.cores})
        | ({"if_fewer_than": max(1, counts[each.id])} if dynamic else {})
        for each in listed
    ]
    _losses(draft, conf, [each for each in executors if each.id not in released])
    return cluster, values


def _on_demand(
    draft: Draft, conf: SparkConf, executors: list[LogExecutor], cores: int
) -> tuple[list[LogExecutor], Yaml]:
    """The executors that came unasked, and how the others were granted."""
    sized = SparkConf(conf.values | {settings.EXECUTOR_CORES.key: str(cores)}, conf.version)
    grants = infer_grants(draft, conf, LoggedProfiles(draft.log, sized))
    offer = _offer(draft, executors, grants.startups, grants.typical_startup) | {"capacity": grants.capacity}
    draft.guess(
        "Dynamic allocation is simulated. Executors take as long to start as the recorded ones did after they were "
        f"asked for, in turn, and then {seconds(grants.typical_startup)} s.",
        when=guess.is_dynamic,
    )
    if grants.capacity is not None:
        draft.guess(
            f"The cluster has room for {grants.capacity} executors, as no more came while more were wanted.",
            when=guess.has_same_capacity,
        )
    return [each for each in executors if each.id not in grants.startups], offer


def _replacements(
    draft: Draft, conf: SparkConf, executors: list[LogExecutor], released: dict[str, int], cores: int
) -> tuple[list[LogExecutor], Yaml | None]:
    """The executors that replaced no other, and how a lost one is replaced, as YARN, Kubernetes and standalone do."""
    asking = reason_delay(draft, conf)
    lost = (each for each in executors if each.id not in released and not each.profile)
    losses = deque(sorted((each.removed - asking, each.id) for each in lost if each.removed is not None))
    listed, startups = [], {}
    for executor in executors:
        if losses and losses[0][0] <= executor.added and executor.cores == cores and not executor.profile:
            startups[executor.id] = executor.added - losses.popleft()[0]
        else:
            listed.append(executor)
    if startups:
        typical = median_low(startups.values())
        draft.guess(
            "The next executor to join after a loss replaces it, and a replay's losses are replaced likewise.",
            when=guess.is_fixed,
        )
    elif Master.parse(draft.master).kind == "generic" or not executors:
        return listed, None
    else:
        shown = executors[0].added - (executors[0].requested or draft.log.started)
        typical = shown if shown > 0 else _DEFAULT_STARTUP
        source = "as the first took to start" if shown > 0 else "a default, as the log does not show one start"
        draft.guess(
            f"A lost executor is replaced on a new host after {seconds(typical)} s, {source}.", when=guess.is_fixed
        )
    unreplaced = [name for time, name in losses if time + typical < draft.horizon]
    for name in unreplaced:
        draft.guess(
            "An executor that the log shows to be lost and not replaced ({}) is not replaced.",
            name,
            when=guess.keeps_faults_of,
        )
    return listed, _offer(draft, executors, startups, typical) | {"unreplaced": [*unreplaced, *released]}


def _offer(draft: Draft, executors: list[LogExecutor], startups: dict[str, int], typical: int) -> Yaml:
    usual = {"warmup": 0} if draft.usual_warmup else {}
    grants = [
        usual | _traits(draft, each) | {"startup": seconds(startups[each.id])}
        for each in executors
        if each.id in startups
    ]
    return {"startup": seconds(typical), "warmup": seconds(draft.usual_warmup), "grants": grants}


def _traits(draft: Draft, executor: LogExecutor) -> Yaml:
    traits: Yaml = {"id": executor.id, "host": executor.host, "slowdown": draft.slowdown.get(executor.id, 1)}
    traits["profile"] = profile_name(executor.profile)
    return traits | ({"warmup": seconds(draft.warmup[executor.id])} if executor.id in draft.warmup else {})


def _release(draft: Draft, executors: list[LogExecutor], released: dict[str, int]) -> dict[str, str]:
    """Retires the released executors at their recorded times. Returns the settings that make this harmless."""
    staying = [each for each in executors if each.id not in released] or executors[-1:]
    leaving = [each for each in executors if released.get(each.id, draft.horizon) < draft.horizon]
    leaving = [each for each in leaving if each is not staying[0]]
    draft.faults += [{"decommission_executor": each.id, **_when(draft, released[each.id])} for each in leaving]
    if not leaving:
        return {}
    draft.guess(
        "An executor that the driver released is decommissioned, so that no task or output is lost with it.",
        when=guess.releases_executors,
    )
    blocks = (settings.MIGRATE_SHUFFLE_BLOCKS, settings.MIGRATE_RDD_BLOCKS)  # which were off by default before 3.4
    switches = {switch.key: "true" for switch in (settings.DECOMMISSION, settings.STORAGE_DECOMMISSION, *blocks)}
    return switches | {settings.MIGRATION_INTERVAL.key: "1s"}  # so that it is gone at its first check (DEC-4)


def _losses(draft: Draft, conf: SparkConf, executors: list[LogExecutor]) -> None:
    asking = reason_delay(draft, conf)
    blamed: dict[str, bool] = {}
    alive_at: dict[str, int] = {}
    for task in draft.log.tasks.values():
        if task.outcome == "ExecutorLostFailure":
            blamed[task.executor] = blamed.get(task.executor, False) or task.counts_as_failure
        elif task.finished is not None:
            alive_at[task.executor] = max(alive_at.get(task.executor, 0), task.finished)
    notices = dict(decommission_times(draft, conf))
    for executor in executors:
        if executor.id in notices:
            draft.faults.append({"decommission_executor": executor.id, **_when(draft, notices[executor.id])})
            draft.guess(
                "An executor that was decommissioned ({}) got its notice as late as the log allows.",
                executor.id,
                when=guess.releases_executors,
            )
        if executor.removed is None or executor.removed > draft.horizon or executor.id in draft.exhausted:
            continue
        alive = min(alive_at.get(executor.id, executor.added) + 1, executor.removed)
        if executor.removal is Removal.SILENT:
            since = max(alive, executor.removed - conf[settings.HEARTBEAT_TIMEOUT] // MILLISECOND)
            draft.faults.append({"silence_executor": executor.id, **_when(draft, since)})
            draft.guess(
                "An executor whose heartbeats timed out ({}) fell silent one timeout before.",
                executor.id,
                when=guess.keeps_faults_of,
            )
        crashed = blamed.get(executor.id, executor.removal is not Removal.PREEMPTED)
        kind = "kill_executor" if crashed else "preempt_executor"
        cause = {"cause": "memory"} if crashed and executor.memory else {}
        draft.faults.append({kind: executor.id, **cause, **_when(draft, max(alive, executor.removed - asking))})
        draft.guess(
            "An executor that was lost ({}) is lost as long into the same job, whatever it runs.",
            executor.id,
            when=guess.keeps_faults_of,
        )


def _when(draft: Draft, time: int) -> Yaml:
    """Counted from the job that was submitted last, so that a replay which has drifted still strikes that job."""
    if not (index := bisect_right(draft.jobs, time, key=lambda job: job.submitted)):
        return {"at": draft.clock(time)}
    job = draft.jobs[index - 1]
    return {"at": seconds(time - job.submitted), "since_job": job_name(job.id)}


def _delays(draft: Draft) -> Yaml:
    """How long tasks took to give up on a fetch, and to notice that their job was over."""
    ends = {stage: job.finished for job in draft.jobs if job.status != "succeeded" for stage in job.stages}
    fetching, dying = [], []
    for task in draft.log.tasks.values():
        if task.outcome == "FetchFailed":
            fetching.append(draft.held[task.id])
        elif task.outcome == "TaskKilled" and (end := ends.get(task.stage)) and (task.finished or 0) >= end:
            dying.append((task.finished or 0) - end)
    return {
        "fetch_failure_delay": seconds(median_low(fetching or [0])),
        "kill_delay": seconds(median_low(dying or [0])),
    }


def _racks(draft: Draft, master: str | None) -> dict[str, list[str]]:
    used = {location for node in draft.nodes for location in node.locations.values()}
    if master == "yarn":  # where every other host is in the default rack
        return {"other-rack": [OTHER_RACK]} if OTHER_RACK in used else {}
    hosts = dict.fromkeys(executor.host for executor in draft.log.executors.values())
    return {"rack": [*hosts, SAME_RACK]} if SAME_RACK in used else {}
