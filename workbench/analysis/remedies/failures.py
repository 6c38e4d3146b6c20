"""Remedies for failed tasks, lost executors, lost output and failed jobs."""

from collections.abc import Iterator

from sparksim import messages as m
from sparksim.analysis.candidates import Candidate, Evidence, treats
from sparksim.messages import SECOND
from sparksim.policies import settings as s
from sparksim.scenario.faults import DecommissionExecutorFault, DecommissionHost

_CELEBORN = {
    s.SHUFFLE_MANAGER: "org.apache.spark.shuffle.celeborn.SparkShuffleManager",
    s.RELIABLE_STORAGE: "org.apache.spark.shuffle.celeborn.CelebornShuffleDataIO",
}
_SWITCHES = s.EXCLUDE, s.EXCLUDE_APPLICATION, s.EXCLUDE_TASK_AND_STAGE
_THRESHOLDS = (
    *(s.MAX_TASK_ATTEMPTS_PER_NODE, s.STAGE_MAX_FAILED_TASKS, s.STAGE_MAX_FAILED_EXECUTORS),
    *(s.APPLICATION_MAX_FAILED_TASKS, s.APPLICATION_MAX_FAILED_EXECUTORS),
)
_MIGRATION = s.DECOMMISSION, s.STORAGE_DECOMMISSION, s.MIGRATE_SHUFFLE_BLOCKS, s.MIGRATE_RDD_BLOCKS
_SAME_FAULTS = ("nothing goes wrong beyond the faults of this run",)


def _ended_with(run: Evidence, *kinds: type[m.TaskEndReason]) -> bool:
    return any(isinstance(each.reason, kinds) for each in run.history.launches.values())


@treats("Tasks that throw, or slots that are excluded", *_SWITCHES, *_THRESHOLDS, s.KILL_EXCLUDED)
def exclusion(run: Evidence) -> Iterator[Candidate]:
    if run.master.is_local:
        return
    # The two narrower switches follow the first, unless they are set.
    switches = [each for each in _SWITCHES if each is s.EXCLUDE or each in run.conf]
    if _ended_with(run, m.ExceptionFailure):
        on = run.with_values(dict.fromkeys(switches, True))
        yield Candidate("exclusion", "Keep retries away from executors where tasks fail", on)
        sooner = on.then(run.at_most(dict.fromkeys(_THRESHOLDS, 1)))
        yield Candidate("exclusion", "Exclude an executor and its host at the first failure", sooner, _SAME_FAULTS)
    excluded = any("excluded" in outage.cause for each in run.executors for outage in each.outages)
    if excluded and run.scenario.cluster.on_demand:
        yield Candidate("exclusion", "Replace excluded executors", run.with_values({s.KILL_EXCLUDED: True}))
    if excluded or "excluded" in run.declined:
        off = run.with_values(dict.fromkeys(switches, False))
        yield Candidate("exclusion", "Go on using executors where tasks failed", off, _SAME_FAULTS)


@treats("Map output that is lost with its executor", s.SHUFFLE_SERVICE, *_CELEBORN)
def shuffle_service(run: Evidence) -> Iterator[Candidate]:
    losses = [each.loss for each in run.executors if each.loss and run.history.lost_outputs]
    # A pre-empted node takes its shuffle service along, and Kubernetes has none.
    if run.master.kind != "k8s":
        if any(isinstance(loss, m.ExecutorExited) and loss.caused_by_app for loss in losses):
            summary = "Serve map output from the host, so that it outlives its executor"
            assumes = ("every host runs the shuffle service, and outlives its executors",)
            yield Candidate("shuffle service", summary, run.with_values({s.SHUFFLE_SERVICE: True}), assumes)
    elif any(not isinstance(loss, m.ExecutorDecommission) for loss in losses):
        assumes = ("you run Celeborn or Uniffle, and tasks take no longer with it",)
        change = run.with_values(_CELEBORN)
        yield Candidate("shuffle service", "Keep map output in a remote shuffle service", change, assumes)


@treats("Failed fetches", s.UNREGISTER_OUTPUT_ON_HOST, s.EXCLUDE_ON_FETCH_FAILURE)
def failed_fetches(run: Evidence) -> Iterator[Candidate]:
    if not _ended_with(run, m.FetchFailed) or run.master.is_local:
        return
    if run.conf[s.SHUFFLE_SERVICE]:
        summary = "When a fetch fails, take all the map output on that host as lost"
        yield Candidate("fetches", summary, run.with_values({s.UNREGISTER_OUTPUT_ON_HOST: True}))
    if run.conf[s.EXCLUDE_APPLICATION]:
        summary = "Exclude an executor or host that a fetch failed from"
        yield Candidate("fetches", summary, run.with_values({s.EXCLUDE_ON_FETCH_FAILURE: True}))


@treats(
    "Executors that are decommissioned",
    *(*_MIGRATION, s.MIGRATION_INTERVAL, s.IGNORE_DECOMMISSION_FETCH_FAILURE, s.RETAINED_DECOMMISSIONED),
)
def decommissioning(run: Evidence) -> Iterator[Candidate]:
    if not any(isinstance(fault, DecommissionExecutorFault | DecommissionHost) for fault in run.scenario.faults):
        return
    if run.history.lost_outputs or any(each.redo for each in run.history.launches.values()):
        migrate = run.with_values(dict.fromkeys(_MIGRATION, True))
        assumes = ("there is time to move them before the host goes, and that slows no task",)
        summary = "Move map output and cached blocks off an executor that is decommissioned"
        if not migrate:
            summary, migrate = f"{summary} more often", run.at_most({s.MIGRATION_INTERVAL: "5s"})
        yield Candidate("migration", summary, migrate, assumes)
    if run.failing:
        remembered = max(100, len(run.executors), run.conf[s.RETAINED_DECOMMISSIONED])
        change = run.with_values({s.IGNORE_DECOMMISSION_FETCH_FAILURE: True, s.RETAINED_DECOMMISSIONED: remembered})
        yield Candidate("attempts", "Do not count a decommissioned executor against a stage", change, last_resort=True)


@treats("A silent executor", s.HEARTBEAT_TIMEOUT, s.NETWORK_TIMEOUT_INTERVAL)
def heartbeats(run: Evidence) -> Iterator[Candidate]:
    if any(each.died and each.removed - each.died.time > 60 * SECOND for each in run.executors):
        change = run.at_most({s.HEARTBEAT_TIMEOUT: "60s", s.NETWORK_TIMEOUT_INTERVAL: "10s"})
        assumes = ("no healthy executor ever pauses for a minute, as it may in garbage collection",)
        yield Candidate("heartbeats", "Give up sooner on a silent executor", change, assumes)


@treats(
    "A failed job",
    *(s.MAX_CONSECUTIVE_ATTEMPTS, s.TASK_MAX_FAILURES, s.TASK_CPUS, s.MAX_RESULT_SIZE, s.UNSCHEDULABLE_TIMEOUT),
)
def limits(run: Evidence) -> Iterator[Candidate]:
    if not run.failing:
        return
    conf, history = run.conf, run.history
    if any(len(stage.attempts) > 1 for stage in history.stages.values()):
        for factor in 2, 8:
            attempts = min(factor * conf[s.MAX_CONSECUTIVE_ATTEMPTS], 2**31 - 1)
            change = run.with_values({s.MAX_CONSECUTIVE_ATTEMPTS: attempts})
            yield Candidate("attempts", "Let a stage fail more often", change, _SAME_FAULTS, last_resort=True)
    # Each further try of a task that needs more memory costs another executor.
    if _ended_with(run, m.ExceptionFailure, m.ExecutorLostFailure) and not (history.is_local or history.out_of_memory):
        change = run.with_values({s.TASK_MAX_FAILURES: min(max(4, 2 * conf[s.TASK_MAX_FAILURES]), 2**31 - 1)})
        yield Candidate("tries", "Let a task fail more often", change, _SAME_FAULTS, last_resort=True)
    assumes = ("a task takes no longer on one core",)
    yield Candidate("slots", "Give each task one core", run.at_most({s.TASK_CPUS: 1}), assumes, last_resort=True)
    if any(s.MAX_RESULT_SIZE.key in (job.error or "") for job in history.jobs.values()):
        for factor in 2, 8:
            change = run.with_values({s.MAX_RESULT_SIZE: f"{factor * conf[s.MAX_RESULT_SIZE] // 2**20 + 1}m"})
            assumes = ("the driver has the memory for them",)
            yield Candidate("results", "Let the driver take larger results", change, assumes, last_resort=True)
    if "excluded" in run.declined:
        change = run.with_values({s.UNSCHEDULABLE_TIMEOUT: f"{max(600, 4 * conf[s.UNSCHEDULABLE_TIMEOUT] // SECOND)}s"})
        yield Candidate("patience", "Wait longer for an executor that is not excluded", change, last_resort=True)
