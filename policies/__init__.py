"""Scheduling decisions with no actors, clock or I/O in them, and the settings that they read."""

from sparksim.policies.bundle import Policies
from sparksim.policies.conf import SettingError, SparkConf
from sparksim.policies.locality import LocalityPolicy
from sparksim.policies.master import Master
from sparksim.policies.ordering import FairOrdering, FifoOrdering, OrderingPolicy, PoolSpec
from sparksim.policies.resources import ResourceProfile
from sparksim.policies.retry import RetryPolicy
from sparksim.policies.speculation import SpeculationPolicy, Successes
from sparksim.policies.view import PolicyError, TaskSetView

__all__ = [
    "FairOrdering",
    "FifoOrdering",
    "LocalityPolicy",
    "Master",
    "OrderingPolicy",
    "Policies",
    "PolicyError",
    "PoolSpec",
    "ResourceProfile",
    "RetryPolicy",
    "SettingError",
    "SparkConf",
    "SpeculationPolicy",
    "Successes",
    "TaskSetView",
]
