"""The addresses at which the actors of one application find each other."""

SPARK_CONTEXT = "SparkContext"
DAG_SCHEDULER = "DAGScheduler"
TASK_SCHEDULER = "TaskScheduler"
SCHEDULER_BACKEND = "SchedulerBackend"
MAP_OUTPUT_TRACKER = "MapOutputTracker"
BLOCK_MANAGER_MASTER = "BlockManagerMaster"
COMMIT_COORDINATOR = "OutputCommitCoordinator"
HEARTBEAT_RECEIVER = "HeartbeatReceiver"
ALLOCATION_MANAGER = "ExecutorAllocationManager"
CLUSTER_MANAGER = "ClusterManager"


def executor_address(executor_id: str) -> str:
    return f"ExecutorBackend[{executor_id}]"
