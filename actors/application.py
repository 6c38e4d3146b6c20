"""Starting all the actors of one Spark application."""

from dataclasses import dataclass, replace

from sparksim.actors.allocation_manager import ExecutorAllocationManager
from sparksim.actors.block_manager_master import BlockManagerMaster
from sparksim.actors.cluster.executor_backend import ExecutorBackend
from sparksim.actors.cluster.manager import ClusterManager, ClusterPlan
from sparksim.actors.commit_coordinator import OutputCommitCoordinator
from sparksim.actors.dag.scheduler import DAGScheduler
from sparksim.actors.heartbeat_receiver import HeartbeatReceiver
from sparksim.actors.map_output_tracker import MapOutputTracker
from sparksim.actors.runtime import Environment
from sparksim.actors.scheduler_backend import SchedulerBackend
from sparksim.actors.tasks.scheduler import TaskScheduler
from sparksim.policies import settings


@dataclass(frozen=True)
class ActorClasses:
    """Any of these can be swapped for a subclass."""

    dag_scheduler: type[DAGScheduler] = DAGScheduler
    task_scheduler: type[TaskScheduler] = TaskScheduler
    scheduler_backend: type[SchedulerBackend] = SchedulerBackend
    executor_backend: type[ExecutorBackend] = ExecutorBackend
    cluster_manager: type[ClusterManager] = ClusterManager


def start_application(env: Environment, cluster: ClusterPlan, classes: ActorClasses) -> None:
    for helper in (MapOutputTracker, BlockManagerMaster, OutputCommitCoordinator, HeartbeatReceiver):
        helper.start(env)
    classes.dag_scheduler.start(env)
    classes.task_scheduler.start(env)
    classes.scheduler_backend.start(env)
    classes.cluster_manager.start(env, replace(cluster, executor_backend=classes.executor_backend))
    if env.conf[settings.DYNAMIC_ALLOCATION]:
        ExecutorAllocationManager.start(env)
