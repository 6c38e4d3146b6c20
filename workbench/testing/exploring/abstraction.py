"""What does not count when the explorer compares two states. docs/explore.md says the same in words.

Three kinds of thing are left out: wiring and settings, which are the same in every state; caches and records, which
decide nothing; and times, of which only the order of those still to come is kept.
"""

from contextlib import suppress
from itertools import accumulate
from operator import attrgetter
from typing import Any

from pykka import ActorRef

from sparksim import messages as m
from sparksim.actors import ClusterPlan, Environment, ExecutorBackend, SchedulerBackend, Workload
from sparksim.actors.block_manager_master import BlockManagerMaster
from sparksim.actors.cluster.allocators import PodAllocator
from sparksim.actors.cluster.block_manager import BlockManager
from sparksim.actors.cluster.heartbeater import Heartbeater
from sparksim.actors.cluster.physical import PhysicalCluster, Process
from sparksim.actors.cluster.task_runner import TaskRun, TaskRunner
from sparksim.actors.commit_coordinator import StageState
from sparksim.actors.dag.recovery import Recovery
from sparksim.actors.dag.stage import Stage
from sparksim.actors.executor_monitor import ExecutorMonitor, IdleTracker
from sparksim.actors.heartbeat_receiver import HeartbeatReceiver
from sparksim.actors.map_output_tracker import ShuffleStatus
from sparksim.actors.placement.cluster import LiveCluster
from sparksim.actors.placement.orders import Orders
from sparksim.actors.placement.placer import Placer
from sparksim.actors.runtime import Dispatcher, Gate, ListenerBus, SimActor, SimRef, Ticker, Timer, address
from sparksim.actors.runtime.actor import Roll
from sparksim.actors.runtime.gates import Inbox
from sparksim.actors.scheduler_backend import ExecutorData
from sparksim.actors.tasks.delay import DelayScheduling
from sparksim.actors.tasks.executors import KnownExecutor, KnownExecutors
from sparksim.actors.tasks.health import Health
from sparksim.actors.tasks.offers import OfferRounds
from sparksim.actors.tasks.pending import KeyedStacks
from sparksim.actors.tasks.shortcuts import FailedHosts, Needs, OfferFinder, Refusals, Watchlist
from sparksim.actors.tasks.speculator import Speculator
from sparksim.actors.tasks.task_info import TaskInfo
from sparksim.actors.tasks.task_queue import TaskQueue
from sparksim.actors.tasks.task_set_manager import Surroundings, TaskSetManager
from sparksim.checking.checker import Checker
from sparksim.checking.defects.hangs import KnownHangs
from sparksim.checking.defects.leftovers import KnownLeftovers
from sparksim.checking.defects.mixtures import KnownMixtures
from sparksim.checking.exclusions import Exclusions
from sparksim.checking.indexes import Lowest, UncheckedOffers
from sparksim.checking.invariant import Invariant
from sparksim.checking.invariants import data, executors, placement, stages, tasks
from sparksim.checking.ledger import ExecutorRecord, Ledger, OutputRecord, RoundRecord, TaskSetRecord
from sparksim.checking.observer import Switchboard
from sparksim.checking.story import Story
from sparksim.policies import (
    FairOrdering,
    FifoOrdering,
    ResourceProfile,
    ResourceProfileManager,
    SparkConf,
    Successes,
    settings,
)
from sparksim.policies.allocation import AllocationPolicy
from sparksim.policies.exclusion import ExecutorFailures, HealthTracker
from sparksim.policies.versions import Rules
from sparksim.scenario import Scenario
from sparksim.scenario.jobs import NamedJob
from sparksim.simulation.driver.jobs import JobRun, ScriptedJob
from sparksim.simulation.driver.lineage import NamedLineage
from sparksim.simulation.driver.programs import Programs
from sparksim.simulation.host_cluster import HostCluster
from sparksim.simulation.host_jobs import HostJobs
from sparksim.simulation.recorder import Recorder
from sparksim.testing.exploring.fingerprint import Reader, Rule

# A task runs for this long unless the explorer ends it, and what is due after half of it is never due.
ENDLESS = 2**52
HORIZON = ENDLESS // 2


def _timers(dispatcher: Dispatcher, read: Reader) -> object:
    """Periodic checks are left out, as in Spark they are always due again."""
    return read([timer for timer in dispatcher.one_off_timers() if timer.due < HORIZON])


def _held(gate: Gate, read: Reader) -> object:
    """The periodic messages that pile up in a stalled queue count as one."""
    held = [message for _, message in gate.held or ()]
    return gate.held is None or read([each for i, each in enumerate(held) if not i or each != held[i - 1]])


def _held_lanes(env: Environment, read: Reader) -> object:
    return read({name: lane for name, lane in env._result_lanes.items() if lane.held is not None})


def _task_set(manager: Any, read: Reader) -> object:
    """Its copies, when each becomes slow, and when each locality wait runs out."""
    launches = read(manager._launches_by_executor())
    copies = launches, read.in_any_order(manager.running), read.in_any_order(manager.unsettled.values())
    if manager.zombie:
        return copies
    delay, threshold = manager.delay, None
    with suppress(Exception):  # a policy's fault is reported where the scheduler meets it
        threshold = manager.speculator.threshold()
    tasks = sorted(manager.running.values(), key=attrgetter("index", "attempt")) if threshold is not None else ()
    slow = [read.moment(each.launch_time + threshold + 1) for each in tasks if each.index not in manager.queue.marked]
    # A wait is not sat out while no task waits. It still can be as soon as one does.
    waits = list(accumulate(delay._waits[delay._position : -1], initial=delay._timer))[1:]
    return copies, slow, [read.moment(time, awaited=manager.queue.has_task()) for time in waits]


def _map_outputs(shuffle: Any, read: Reader) -> object:
    pairs = zip(shuffle.statuses, shuffle.writers, strict=True)
    return [_writer(task_id, read) for status, task_id in pairs if status or not read.names.forgets]


def _output(output: OutputRecord, read: Reader) -> object:
    task = output.task
    return read(task.executor_id), max(task.epoch, read.names.oldest_epoch), _writer(task.task_id, read)


def _executor_caches(blocks: Any, read: Reader) -> object:
    """Map locations are dropped when a task of a later epoch comes."""
    process, conf = blocks._process, blocks._env.conf
    in_use = process.answering and blocks._epoch >= read.names.oldest_epoch and blocks._map_outputs
    cached = (blocks._epoch, read(blocks._map_outputs)) if in_use else None
    return cached, process.has_unmoved_output and conf[settings.STORAGE_DECOMMISSION]


def _block_managers(master: Any, read: Reader) -> object:
    """Whether an executor is registered matters only to what it caches."""
    return read.names.caches and read({name: master._blocks.get(name, {}) for name in master._hosts})


def _marks(recovery: Recovery, read: Reader) -> object:
    marks = recovery.failure_epochs, recovery.files_lost_epochs
    return [read({name: epoch for name, epoch in each.items() if epoch >= read.names.oldest_epoch}) for each in marks]


def _resets(invariant: Any, read: Reader) -> object:
    return [
        read.in_any_order(each for each in sets if not each.zombie) for sets in (invariant._resets, invariant._clean)
    ]


def _timeouts_of(receiver: Any, read: Reader) -> object:
    """The check that will find an executor dead is a timer like any other."""
    watched = {name: name in receiver._watched for name in receiver._last_seen}
    actors = (receiver.env.inbox(address.executor_address(name)).actor for name in watched if watched[name])
    check = any(not actor._process.answering for actor in actors) and receiver._ticker._timer
    return read(watched), read.moment(check.due if check else None)


def _rejections_of(invariant: Any, read: Reader) -> object:
    return [
        (read(record), read(level), read.moment(since + invariant._waits[level]))
        for record, (level, since, _) in invariant._rejecting.items()
        if not record.zombie
    ]


def _writer(task_id: int, read: Reader) -> object:
    return "past" if task_id in read.names.past else read(task_id)


def _keys(*fields: str) -> Rule:
    """For dicts whose values are times."""
    return Rule(fields, lambda owner, read: [read.in_any_order(getattr(owner, name)) for name in fields])


def _moment(field: str, *without: str) -> Rule:
    return Rule((field, *without), lambda owner, read: read.moment(getattr(owner, field)))


_NOTHING = Rule(only=True)
_ROUND_IN_HAND = "_offers", "_seen", "_profile", "_rooms", "_slots", "_free", "_refused_at", "_exhausted", "_listed"

RULES: dict[type, Rule] = {
    # Wiring and settings
    **dict.fromkeys((SparkConf, Rules, Scenario, ListenerBus, Switchboard, HostCluster), _NOTHING),
    **dict.fromkeys((ResourceProfileManager, NamedLineage, NamedJob, Programs, HostJobs, ActorRef, Roll), _NOTHING),
    ResourceProfile: Rule(only=True, instead=lambda profile, _: profile.id),
    m.RDDNode: Rule(only=True, instead=lambda rdd, _: (rdd.id, rdd.partitions)),
    SimRef: Rule(only=True, instead=lambda ref, read: read(ref.inbox.address)),
    SimActor: Rule(("actor_urn", "actor_inbox", "actor_stopped", "follow_ups", "shortcuts")),
    Inbox: Rule(("handlers",)),
    Environment: Rule(("offer_order", "_result_lanes"), _held_lanes),
    ClusterPlan: Rule(("executors",)),
    # The order in which executors came, as every order of offers is tried
    ExecutorBackend: Rule(("_serial", "_map_result")),
    SchedulerBackend: Rule(("_open_offers", "_changed")),
    ExecutorData: Rule(("serial", "rounds")),
    # Caches and records
    **dict.fromkeys((Recorder, Story, RoundRecord), _NOTHING),
    **dict.fromkeys((Needs, OfferFinder, Watchlist, Refusals, FailedHosts, Lowest, UncheckedOffers), _NOTHING),
    ScriptedJob: Rule(("followers",)),
    KnownExecutors: Rule(("_all_known", "last_freed")),
    KnownExecutor: Rule(("one_slot",)),
    ExecutorRecord: Rule(("copies",)),
    LiveCluster: Rule(("_listed", "_runnable")),
    Workload: Rule(("plan", "open_ended", "aimed_at")),
    PhysicalCluster: Rule(("_verdicts", "_by_host", "_indexed")),
    Process: Rule(("has_unmoved_output", "_place")),
    BlockManager: Rule(("_epoch", "_map_outputs"), _executor_caches),
    BlockManagerMaster: Rule(("_hosts", "_blocks"), _block_managers),
    ShuffleStatus: Rule(("snapshot", "_placed", "writers"), _map_outputs),
    FifoOrdering: Rule(("_ranking",)),
    FairOrdering: Rule(("_ranking", "_running", "_pools"), lambda ordering, _: list(ordering._pools)),
    Recovery: Rule(("failure_epochs", "files_lost_epochs"), _marks),
    Stage: Rule(("latest_tasks", "latest_failure"), lambda stage, _: stage.latest_failure is None),
    m.StageInfo: Rule(("tasks",)),
    StageState: Rule(("failures",), lambda stage, read: read.names.commits and read.in_any_order(stage.failures)),
    m.JobRequest: Rule(("listener",)),
    Surroundings: Rule(("changed", "started")),
    Ledger: Rule(("task_sets",), lambda ledger, read: read.in_any_order(ledger.task_sets.values()), unordered=True),
    OutputRecord: Rule(("task",), _output),
    KnownMixtures: Rule(only=True, instead=lambda known, read: read.names.forgets or read(vars(known))),
    OfferRounds: Rule(("changed", "_schedulable", "started", "deadline", "launches", *_ROUND_IN_HAND)),
    TaskQueue: Rule(("_witness", "_executors")),
    KeyedStacks: Rule(("_keys",)),
    Checker: _keys("defects"),
    **dict.fromkeys((KnownHangs, Exclusions), Rule(unordered=True)),
    KnownLeftovers: Rule(
        ("_taken_from",), lambda known, read: read.names.forgets or read(known._taken_from), unordered=True
    ),
    Invariant: Rule(("checker", "ledger", "conf", "policies", "profiles"), unordered=True),
    placement.PoolOrder: _NOTHING,
    data.LostOutputsAreForgotten: Rule(("_written",)),
    stages.InputsExist: Rule(("_blocks_on",)),
    tasks.TaskAttemptLimit: Rule(("_failed",)),
    # Times
    Dispatcher: Rule(
        ("now", "checked", "taps", "loop", "_timers", "_put_by", "_idle_timers", "_timers_set"), _timers, unordered=True
    ),
    Timer: Rule(("due",), lambda timer, read: timer.callback and read.moment(timer.due)),
    Ticker: _NOTHING,
    Gate: Rule(("held", "on_hold"), _held),
    m.Event: Rule(("time",)),
    **dict.fromkeys((m.LaunchTask, TaskInfo), Rule(("launch_time",))),
    m.CompletionEvent: Rule(("finish_time",)),
    m.DecommissionState: Rule(("start_time",)),
    JobRun: Rule(("start",)),
    Placer: Rule(("_fruitless", "_held", "_runnable")),
    Orders: _moment("until"),
    TaskRun: Rule(("duration",)),
    TaskRunner: Rule(("_warming",)),
    TaskSetManager: Rule(("_index_of", "_launches_on", "_changed", "running", "unsettled"), _task_set),
    DelayScheduling: Rule(("_timer",)),
    Speculator: Rule(("next_due", "_too_early")),
    Successes: Rule(("_lower", "_upper", "_unsorted")),
    Health: _keys("_deadlines"),
    ExecutorFailures: Rule(("last_times",)),
    HealthTracker: Rule(
        ("_failure_expiries", "_executors", "hosts", "next_expiry"),
        lambda tracker, read: (
            read({name: len(times) for name, times in tracker._failure_expiries.items()}),
            read.in_any_order([*tracker._executors, *tracker.hosts]),
            read.moment(tracker.next_expiry + 1),
        ),
    ),
    Heartbeater: Rule(("_serial", "_started", "_ticker")),
    HeartbeatReceiver: Rule(("_last_seen",), _timeouts_of),
    AllocationPolicy: _moment("add_time"),
    ExecutorMonitor: Rule(("_timeouts",)),
    IdleTracker: _moment("timeout_at", "idle_since", "reported"),
    PodAllocator: _keys("_last_batch", "_pending"),
    TaskSetRecord: Rule(("created",), unordered=True),
    executors.AllocationBounds: Rule(("_idle_since",)),
    placement.LocalityIsWaitedFor: Rule(("_resets", "_clean", "_waits", "_on_host", "_in_rack", "_last_full"), _resets),
    placement.LocalityWaitEnds: Rule(("_rejecting", "_waits"), _rejections_of),
}
