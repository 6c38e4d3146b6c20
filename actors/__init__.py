"""Spark's scheduler as actors, and the runtime that they live in."""

from sparksim.actors.application import ActorClasses, start_application
from sparksim.actors.cluster.executor_backend import ExecutorBackend
from sparksim.actors.cluster.manager import ClusterManager, ClusterPlan, ExecutorGrant, Supply
from sparksim.actors.cluster.workload import DurationModel, Workload
from sparksim.actors.context import SparkContext
from sparksim.actors.dag.scheduler import DAGScheduler
from sparksim.actors.runtime import Environment, SimActor, handles
from sparksim.actors.scheduler_backend import SchedulerBackend
from sparksim.actors.tasks.scheduler import TaskScheduler
from sparksim.support.errors import ActorError, SimulationError

__all__ = [
    "ActorClasses",
    "ActorError",
    "ClusterManager",
    "ClusterPlan",
    "DAGScheduler",
    "DurationModel",
    "Environment",
    "ExecutorBackend",
    "ExecutorGrant",
    "SchedulerBackend",
    "SimActor",
    "SimulationError",
    "SparkContext",
    "Supply",
    "TaskScheduler",
    "Workload",
    "handles",
    "start_application",
]
