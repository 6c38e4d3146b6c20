"""Scenarios: an application, its cluster and what goes wrong, as data."""

from sparksim.scenario.cluster import Cluster, Executors, OnDemand
from sparksim.scenario.expect import Expect
from sparksim.scenario.gallery import gallery
from sparksim.scenario.loader import build_scenario, load_scenario, parse_scenario
from sparksim.scenario.model import Job, Plugins, Pool, Scenario
from sparksim.scenario.overrides import override
from sparksim.scenario.rdds import Distribution, Rdd
from sparksim.scenario.writer import dump_scenario

__all__ = [
    "Cluster",
    "Distribution",
    "Executors",
    "Expect",
    "Job",
    "OnDemand",
    "Plugins",
    "Pool",
    "Rdd",
    "Scenario",
    "build_scenario",
    "dump_scenario",
    "gallery",
    "load_scenario",
    "override",
    "parse_scenario",
]
