"""Every Spark setting that the model reads, with Spark's defaults (CFG-2)."""

from collections.abc import Callable
from typing import Any, TypeVar

from sparksim.policies.conf import (
    Setting,
    SettingError,
    SparkConf,
    Time,
    boolean,
    cpus,
    integer,
    number,
    scheduling_mode,
    size,
)

T = TypeVar("T")

SETTINGS: dict[str, Setting[Any]] = {}


def _setting(
    key: str,
    parse: Callable[[str], T],
    default: str | Setting[Any] | None = None,
    *,
    in_3_5: str | None = None,
    since_4: bool = False,
) -> Setting[T]:
    setting = Setting(f"spark.{key}", parse, default, in_3_5, since_4)
    SETTINGS[setting.key] = setting
    return setting


_MS, _S = Time("ms"), Time("s")
_PERIOD_MS, _PERIOD_S = Time("ms", positive=True), Time("s", positive=True)
_COUNT, _LIMIT = integer(0), integer(1)
_UNLIMITED = "2147483647"

SCHEDULER_MODE = _setting("scheduler.mode", scheduling_mode, "FIFO")
ALLOCATION_FILE = _setting("scheduler.allocation.file", str)
REVIVE_INTERVAL = _setting("scheduler.revive.interval", _PERIOD_MS, "1s")
MIN_REGISTERED_RATIO = _setting("scheduler.minRegisteredResourcesRatio", number())
MAX_REGISTERED_WAIT = _setting("scheduler.maxRegisteredResourcesWaitingTime", _MS, "30s")
CANCELLED_GROUPS_TO_TRACK = _setting("scheduler.numCancelledJobGroupsToTrack", _LIMIT, "1000", since_4=True)
BARRIER_CHECK_INTERVAL = _setting("scheduler.barrier.maxConcurrentTasksCheck.interval", _S, "15s")
BARRIER_CHECK_MAX_FAILURES = _setting("scheduler.barrier.maxConcurrentTasksCheck.maxFailures", _LIMIT, "40")
UNSCHEDULABLE_TIMEOUT = _setting("scheduler.excludeOnFailure.unschedulableTaskSetTimeout", _S, "120s")
RETAINED_DECOMMISSIONED = _setting("scheduler.maxRetainedRemovedDecommissionExecutors", _COUNT, "0")

TASK_CPUS = _setting("task.cpus", cpus, "1")
TASK_MAX_FAILURES = _setting("task.maxFailures", _LIMIT, "4")
MAX_DIRECT_RESULT_SIZE = _setting("task.maxDirectResultSize", size, "1m")
MAX_RESULT_SIZE = _setting("driver.maxResultSize", size, "1g")
EXECUTOR_CORES = _setting("executor.cores", _LIMIT, "1")
EXECUTOR_INSTANCES = _setting("executor.instances", _COUNT)
CORES_MAX = _setting("cores.max", _LIMIT)
DEFAULT_PARALLELISM = _setting("default.parallelism", _LIMIT)

MAX_CONSECUTIVE_ATTEMPTS = _setting("stage.maxConsecutiveAttempts", _LIMIT, "4")
MAX_STAGE_ATTEMPTS = _setting("stage.maxAttempts", _LIMIT, _UNLIMITED)
IGNORE_DECOMMISSION_FETCH_FAILURE = _setting("stage.ignoreDecommissionFetchFailure", boolean, "true", in_3_5="false")
UNREGISTER_OUTPUT_ON_HOST = _setting("files.fetchFailure.unRegisterOutputOnHost", boolean, "false")
SHUFFLE_SERVICE = _setting("shuffle.service.enabled", boolean, "false")
REDUCE_LOCALITY = _setting("shuffle.reduceLocality.enabled", boolean, "true")
CHECKSUM_RETRY = _setting(
    "sql.shuffle.orderIndependentChecksum.enableFullRetryOnMismatch", boolean, "true", in_3_5="false", since_4=True
)

LOCALITY_WAIT = _setting("locality.wait", _MS, "3s")
LOCALITY_WAIT_PROCESS = _setting("locality.wait.process", _MS, LOCALITY_WAIT)
LOCALITY_WAIT_NODE = _setting("locality.wait.node", _MS, LOCALITY_WAIT)
LOCALITY_WAIT_RACK = _setting("locality.wait.rack", _MS, LOCALITY_WAIT)
LEGACY_LOCALITY_RESET = _setting("locality.wait.legacyResetOnTaskLaunch", boolean, "false")

SPECULATION = _setting("speculation", boolean, "false")
SPECULATION_INTERVAL = _setting("speculation.interval", _PERIOD_MS, "100ms")
SPECULATION_MIN_RUNTIME = _setting("speculation.minTaskRuntime", _MS, "100ms")
SPECULATION_QUANTILE = _setting("speculation.quantile", number(), "0.9", in_3_5="0.75")
SPECULATION_MULTIPLIER = _setting("speculation.multiplier", number(), "3", in_3_5="1.5")
SPECULATION_DURATION_THRESHOLD = _setting("speculation.task.duration.threshold", _MS)
SPECULATION_EFFICIENCY = _setting("speculation.efficiency.enabled", boolean, "true")
SPECULATION_RATE_MULTIPLIER = _setting("speculation.efficiency.processRateMultiplier", number(1, positive=True), "0.75")
SPECULATION_LONG_RUN_FACTOR = _setting("speculation.efficiency.longRunTaskFactor", number(), "2")

EXCLUDE = _setting("excludeOnFailure.enabled", boolean, "false")
EXCLUDE_APPLICATION = _setting("excludeOnFailure.application.enabled", boolean, EXCLUDE, since_4=True)
EXCLUDE_TASK_AND_STAGE = _setting("excludeOnFailure.taskAndStage.enabled", boolean, EXCLUDE, since_4=True)
EXCLUDE_TIMEOUT = _setting("excludeOnFailure.timeout", _PERIOD_MS, "1h")
MAX_TASK_ATTEMPTS_PER_EXECUTOR = _setting("excludeOnFailure.task.maxTaskAttemptsPerExecutor", _LIMIT, "1")
MAX_TASK_ATTEMPTS_PER_NODE = _setting("excludeOnFailure.task.maxTaskAttemptsPerNode", _LIMIT, "2")
STAGE_MAX_FAILED_TASKS = _setting("excludeOnFailure.stage.maxFailedTasksPerExecutor", _LIMIT, "2")
STAGE_MAX_FAILED_EXECUTORS = _setting("excludeOnFailure.stage.maxFailedExecutorsPerNode", _LIMIT, "2")
APPLICATION_MAX_FAILED_TASKS = _setting("excludeOnFailure.application.maxFailedTasksPerExecutor", _LIMIT, "2")
APPLICATION_MAX_FAILED_EXECUTORS = _setting("excludeOnFailure.application.maxFailedExecutorsPerNode", _LIMIT, "2")
EXCLUDE_ON_FETCH_FAILURE = _setting("excludeOnFailure.application.fetchFailure.enabled", boolean, "false")
KILL_EXCLUDED = _setting("excludeOnFailure.killExcludedExecutors", boolean, "false")
DECOMMISSION_EXCLUDED = _setting("excludeOnFailure.killExcludedExecutors.decommission", boolean, "false")

HEARTBEAT_INTERVAL = _setting("executor.heartbeatInterval", _PERIOD_MS, "10s")
NETWORK_TIMEOUT = _setting("network.timeout", _PERIOD_S, "120s")
NETWORK_TIMEOUT_INTERVAL = _setting("network.timeoutInterval", _PERIOD_MS, "60s")
HEARTBEAT_TIMEOUT = _setting("storage.blockManagerHeartbeatTimeoutMs", _PERIOD_MS, NETWORK_TIMEOUT)
STANDALONE_REMOVE_DELAY = _setting("standalone.executorRemoveDelayOnDisconnection", _MS, "5s")
YARN_LOSS_REASON_DELAY = _setting("yarn.scheduler.initial-allocation.interval", _MS, "200ms")
K8S_LOSS_REASON_DELAY = _setting("kubernetes.executor.eventProcessingInterval", _MS, "1s")

DECOMMISSION = _setting("decommission.enabled", boolean, "false")
STORAGE_DECOMMISSION = _setting("storage.decommission.enabled", boolean, "false")
MIGRATE_SHUFFLE_BLOCKS = _setting("storage.decommission.shuffleBlocks.enabled", boolean, "true")
MIGRATE_RDD_BLOCKS = _setting("storage.decommission.rddBlocks.enabled", boolean, "true")
DECOMMISSION_KILL_INTERVAL = _setting("executor.decommission.killInterval", _S)
DECOMMISSION_FORCE_KILL = _setting("executor.decommission.forceKillTimeout", _S)

DYNAMIC_ALLOCATION = _setting("dynamicAllocation.enabled", boolean, "false")
MIN_EXECUTORS = _setting("dynamicAllocation.minExecutors", _COUNT, "0")
INITIAL_EXECUTORS = _setting("dynamicAllocation.initialExecutors", _COUNT, MIN_EXECUTORS)
MAX_EXECUTORS = _setting("dynamicAllocation.maxExecutors", _LIMIT, _UNLIMITED)
ALLOCATION_RATIO = _setting("dynamicAllocation.executorAllocationRatio", number(1, positive=True), "1.0")
BACKLOG_TIMEOUT = _setting("dynamicAllocation.schedulerBacklogTimeout", _PERIOD_S, "1s")
SUSTAINED_BACKLOG_TIMEOUT = _setting("dynamicAllocation.sustainedSchedulerBacklogTimeout", _PERIOD_S, BACKLOG_TIMEOUT)
IDLE_TIMEOUT = _setting("dynamicAllocation.executorIdleTimeout", _S, "60s")
CACHED_IDLE_TIMEOUT = _setting("dynamicAllocation.cachedExecutorIdleTimeout", _S)
SHUFFLE_TRACKING = _setting("dynamicAllocation.shuffleTracking.enabled", boolean, "true")
SHUFFLE_TRACKING_TIMEOUT = _setting("dynamicAllocation.shuffleTracking.timeout", _MS)

# Spark turns this on for SQL. A scenario is RDD lineage, so it is off unless set.
ADAPTIVE = _setting("sql.adaptive.enabled", boolean, "false")
COALESCE = _setting("sql.adaptive.coalescePartitions.enabled", boolean, "true")
ADVISORY_PARTITION_SIZE = _setting("sql.adaptive.advisoryPartitionSizeInBytes", size, "64m")
MIN_PARTITION_SIZE = _setting("sql.adaptive.coalescePartitions.minPartitionSize", size, "1m")
PARALLELISM_FIRST = _setting("sql.adaptive.coalescePartitions.parallelismFirst", boolean, "true")


def validate(conf: SparkConf) -> None:
    """Raises SettingError for any value, or combination, with which Spark would not start."""
    for key in filter(SETTINGS.__contains__, conf.values):
        conf.get(SETTINGS[key])

    def require(holds: bool, problem: str, *involved: Setting[Any]) -> None:
        if not holds:
            raise SettingError(next((s for s in involved if s in conf), involved[0]).key, problem)

    require(
        conf.rules.shares_cores or isinstance(conf[TASK_CPUS], int),
        f"Spark {conf.version} takes only a whole number of cpus",
        TASK_CPUS,
    )
    require(
        conf[HEARTBEAT_INTERVAL] < min(conf[NETWORK_TIMEOUT], conf[HEARTBEAT_TIMEOUT]),
        f"{HEARTBEAT_INTERVAL.key} must be below the timeout, {NETWORK_TIMEOUT.key}",
        *(HEARTBEAT_INTERVAL, HEARTBEAT_TIMEOUT, NETWORK_TIMEOUT),
    )
    require(
        conf[NETWORK_TIMEOUT_INTERVAL] <= conf[HEARTBEAT_TIMEOUT],
        f"{NETWORK_TIMEOUT_INTERVAL.key} (60s unless set) must not exceed the timeout, {NETWORK_TIMEOUT.key}",
        *(NETWORK_TIMEOUT_INTERVAL, HEARTBEAT_TIMEOUT, NETWORK_TIMEOUT),
    )
    require(
        not conf[EXCLUDE_APPLICATION] or conf[MAX_TASK_ATTEMPTS_PER_NODE] < conf[TASK_MAX_FAILURES],
        f"with exclusion on, {MAX_TASK_ATTEMPTS_PER_NODE.key} must be below {TASK_MAX_FAILURES.key}",
        *(MAX_TASK_ATTEMPTS_PER_NODE, TASK_MAX_FAILURES),
    )
    if conf[DYNAMIC_ALLOCATION]:
        require(
            initial_executors(conf) <= conf[MAX_EXECUTORS],
            f"{MAX_EXECUTORS.key} must not be below the minimum or the initial number of executors",
            MAX_EXECUTORS,
        )
        require(
            conf[SHUFFLE_SERVICE] or conf[SHUFFLE_TRACKING] or migrates_shuffles(conf),
            f"dynamic allocation needs shuffle tracking, shuffle migration or {SHUFFLE_SERVICE.key}",
            SHUFFLE_TRACKING,
        )


def initial_executors(conf: SparkConf) -> int:
    """Dynamic allocation starts from the largest of the minimum, initial and fixed numbers of executors (DYN-1)."""
    return max(conf[MIN_EXECUTORS], conf[INITIAL_EXECUTORS], conf.get(EXECUTOR_INSTANCES) or 0)


def migrates_shuffles(conf: SparkConf) -> bool:
    return conf[DECOMMISSION] and conf[STORAGE_DECOMMISSION] and conf[MIGRATE_SHUFFLE_BLOCKS]
