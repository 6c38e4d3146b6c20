"""Map output that outlives its executor (LOSS-4, EXE-7)."""

import pytest

from sparksim import messages as m
from tests.actors.whole import Run

MANAGER = "shuffle.manager=org.apache.spark.shuffle.celeborn.SparkShuffleManager"
PLUGIN = "shuffle.sort.io.plugin.class=org.apache.spark.shuffle.celeborn.CelebornShuffleDataIO"
UNIFFLE = "shuffle.sort.io.plugin.class=org.apache.spark.shuffle.RssShuffleDataIo"
LOCAL_DISK = "shuffle.sort.io.plugin.class=org.apache.spark.shuffle.sort.io.LocalDiskShuffleDataIO"
JOB = """
    cluster: {master: k8s, executors: 4, cores: 1}
    rdds:
      map: {partitions: 4, time: 100s}
      reduce: {shuffle: map, partitions: 6, time: 10s}
    jobs: [{rdd: reduce}]
"""
LONG_MAP = {"map": {"partitions": 8, "time": 10}, "reduce": {"shuffle": "map", "partitions": 1, "time": 1}}


@pytest.mark.parametrize("spark", ["3.5", "4.3"])
@pytest.mark.parametrize(
    ("settings", "makespan"), [([MANAGER, PLUGIN], 120), ([UNIFFLE], 120), ([MANAGER], 120), ([LOCAL_DISK], 220.2)]
)
def test_reducers_read_on_after_a_host_is_lost(spark, settings, makespan):
    assert Run(JOB, *settings, spark=spark, faults=[{"kill_host": "host-2", "at": 105}]).makespan == makespan


@pytest.mark.parametrize("loss", ["kill_executor", "preempt_executor", "decommission_executor"])
@pytest.mark.parametrize(("settings", "rerun"), [([MANAGER, PLUGIN], False), ([MANAGER], True)])
def test_only_the_plugin_keeps_the_driver_from_running_maps_again(loss, settings, rerun):
    run = Run(
        JOB, *settings, "decommission.enabled=true", rdds=LONG_MAP, faults=[{loss: 1, "at": 5 + 10 * (loss[0] != "d")}]
    )
    assert (len(run.column("partition", stage=0, outcome="Success")) + run.outcomes.get("Resubmitted", 0) > 8) == rerun


def test_a_lost_standalone_worker_still_costs_its_outputs():
    cluster = {"master": "standalone", "executors": 4, "cores": 1}
    run = Run(JOB, MANAGER, PLUGIN, cluster=cluster, rdds=LONG_MAP, faults=[{"kill_host": "host-1", "at": 15}])
    assert run.attempts == "0.0:8 0.1:1 1.0:1"


def test_there_is_nothing_to_migrate():
    settings = "decommission.enabled=true", "storage.decommission.enabled=true"
    run = Run(JOB, MANAGER, PLUGIN, *settings, faults=[{"decommission_executor": 1, "at": 105}])
    assert (run.sent(m.MoveMapOutputs), run.makespan) == ([], 120)


def test_dynamic_allocation_needs_no_tracking_but_heeds_it_if_it_is_on():
    dynamic, untracked = "dynamicAllocation.enabled=true", "dynamicAllocation.shuffleTracking.enabled=false"
    rdds = {"map": {"partitions": 4, "time": 10}, "reduce": {"shuffle": "map", "partitions": 1, "time": 100}}
    assert list(Run(JOB, PLUGIN, dynamic, untracked, rdds=rdds).removed.values()).count(70) == 3
    assert 70 not in Run(JOB, PLUGIN, dynamic, rdds=rdds).removed.values()
    with pytest.raises(ValueError, match="reliable storage"):
        Run(JOB, MANAGER, dynamic, untracked)
