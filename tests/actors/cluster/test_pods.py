"""Kubernetes' batches of pods, and how its losses count."""

import pytest

from sparksim import messages as m
from sparksim.policies import SparkConf
from sparksim.policies.pods import creation_times
from tests.actors.whole import Run

SIZE, DELAY, PENDING = (f"kubernetes.allocation.{key}" for key in ("batch.size", "batch.delay", "maxPendingPods"))
DYNAMIC = "dynamicAllocation.enabled=true"


def run(*settings, master="k8s", startup=5, tasks=100, time=10, cores=1, grants="[]", **sections):
    text = f"""
        cluster: {{master: {master}, cores: {cores}, on_demand: {{startup: {startup}, grants: {grants}}}}}
        rdds: {{work: {{partitions: {tasks}, time: {time}}}}}
        jobs: [{{rdd: work}}]
    """
    return Run(text, *settings, **sections)


@pytest.mark.parametrize(("spark", "master", "end"), [("3.5", "k8s", 34), ("4.3", "k8s", 19), ("3.5", "yarn", 15)])
def test_each_version_has_its_batch_size_and_yarn_has_none(spark, master, end):
    assert run("executor.instances=100", spark=spark, master=master).jobs[0].finished == end


@pytest.mark.parametrize(
    ("settings", "startup", "created"),
    [
        ([f"{SIZE}=2"], 5, [0, 0, 1, 1, 2]),
        ([f"{SIZE}=2", f"{DELAY}=3s"], 5, [0, 0, 3, 3, 6]),
        ([f"{SIZE}=2", f"{PENDING}=3"], 4.5, [0, 0, 1, 5, 5]),
        ([f"{PENDING}=2"], 5, [0, 0, 5, 5, 10]),
        ([f"{PENDING}=2"], 0, [0, 0, 1, 1, 2]),
    ],
)
def test_pods_keep_to_the_size_the_delay_and_the_limit_on_pending_ones(settings, startup, created):
    added = run("executor.instances=5", *settings, startup=startup).added
    assert [time - startup for time in added.values()] == created
    conf = SparkConf(dict(f"spark.{setting}".split("=") for setting in settings))
    assert [time / m.SECOND for time in creation_times(conf, 5, round(startup * m.SECOND))] == created


@pytest.mark.parametrize(
    ("limit", "created"), [(100, [(0, 2), (0, 2), (1, 2), (1, 2)]), (7, [(0, 2), (0, 2), (1, 2), (1, 1), (5, 1)])]
)
def test_each_profile_has_its_own_batch_and_a_share_of_the_pending_pods(limit, created):
    result = run(
        "dynamicAllocation.initialExecutors=4",
        "scheduler.minRegisteredResourcesRatio=0",
        f"{SIZE}=2",
        f"{PENDING}={limit}",
        conf={"spark.dynamicAllocation.enabled": True},
        profiles={"own": {"executor": {"cores": 1}}},
        rdds={"plain": {"partitions": 4, "time": 10}, "special": {"partitions": 4, "time": 10, "profile": "own"}},
        jobs=[{"rdd": "plain"}, {"rdd": "special"}],
    )
    assert result.seen(m.PodsCreated, "count") == created


def test_a_grant_with_its_own_startup_waits_for_no_batch():
    added = run("executor.instances=4", f"{SIZE}=1", grants="[{startup: 2}, {startup: 2}, {}]").added
    assert list(added.values()) == [2, 2, 5, 6]


def test_a_new_target_is_served_at_once_only_if_no_pod_is_pending():
    # The target grows at 1s, 2s and 3s, and the allocator's rounds are at 0s and 10s.
    assert run(DYNAMIC, f"{DELAY}=10s", startup=20, tasks=4, time=100).seen(m.PodsCreated, "count") == [(1, 1), (10, 3)]


@pytest.mark.parametrize(("master", "idle", "executors"), [("k8s", 60, 2), ("k8s", 10, 1), ("yarn", 60, 1)])
def test_a_pod_that_is_no_longer_wanted_still_comes_unless_it_is_old(master, idle, executors):
    # The second executor is asked for at 1s and due at 31s. The first has done the work by 4s.
    settings = DYNAMIC, "dynamicAllocation.minExecutors=1", f"dynamicAllocation.executorIdleTimeout={idle}s"
    jobs = [{"rdd": "work"}, {"rdd": "work", "name": "later", "at": 40, "partitions": [0]}]
    result = run(*settings, master=master, startup=30, tasks=2, time=2, grants="[{startup: 0}]", jobs=jobs)
    assert len(result.added) == executors


def test_a_lost_pod_is_replaced_in_the_next_round():
    assert run("executor.instances=1", tasks=1, faults=[{"kill_executor": 1, "at": 7.25}]).added["2"] == 13


def test_only_spark_3_5_takes_a_delay_of_100ms():
    assert run("executor.instances=6", f"{DELAY}=100ms", spark="3.5").added["6"] == 5.1
    with pytest.raises(ValueError, match="more than 100ms"):
        run(f"{DELAY}=100ms")


@pytest.mark.parametrize(("master", "ending"), [("k8s", ("succeeded", 1025)), ("yarn", ("failed", 720))])
def test_kubernetes_does_not_count_a_heartbeat_timeout(master, ending):
    faults = [{"silence_executor": number + 1, "at": 30 + 180 * number} for number in range(4)]
    (job,) = run("executor.instances=1", master=master, tasks=1, time=300, faults=faults).jobs
    assert (job.status, job.finished) == ending


@pytest.mark.parametrize("master", ["null", "standalone", "yarn", "k8s"])
def test_a_task_that_runs_out_of_memory_takes_four_executors_and_its_job(master):
    faults = [{"out_of_memory": "work", "partition": 0, "runs": "all", "after": 3}]
    result = run("executor.instances=1", master=master, tasks=2, cores=2, faults=faults, spark="3.5")
    assert result.statuses == ["failed"]
    assert result.seen(m.ExecutorDied, "description")[0] == (8, "out of memory")
    assert list(result.removed) == ["1", "2", "3", "4"]
    assert result.column("outcome") == ["ExecutorLostFailure"] * 8


def test_a_slow_network_does_not_hide_the_task_that_ran_out_of_memory():
    faults = [{"out_of_memory": "work", "runs": "all", "after": 0}]
    result = run(tasks=1, faults=faults, cluster={"executors": 6, "latency": 1})
    assert (result.statuses, len(result.removed)) == (["failed"], 4)


def test_in_local_mode_the_task_only_fails():
    result = run(tasks=1, faults=[{"out_of_memory": "work"}], cluster={"master": "local[1,2]"})
    assert result.column("outcome") == ["ExceptionFailure", "Success"]


@pytest.mark.parametrize(
    ("spark", "mode", "cores"),
    [("4.3", None, [4, 1]), ("4.3", "false", [4, 4]), ("4.3", "true", [1, 1]), ("3.5", None, [4, 4])],
)
def test_after_running_out_of_memory_new_pods_run_one_task_at_a_time(spark, mode, cores):
    settings = [f"kubernetes.allocation.recoveryMode.enabled={mode}"] if mode else []
    result = run("executor.instances=1", *settings, tasks=1, cores=4, faults=[{"out_of_memory": "work"}], spark=spark)
    assert [each for _, each in result.seen(m.SparkListenerExecutorAdded, "cores")] == cores


def test_a_task_cannot_be_killed_while_the_reason_for_its_executors_loss_is_pending():
    faults = [{"kill_executor": 1, "at": 7}, {"kill_task": 0, "at": 7.5}]
    assert run("executor.instances=1", tasks=1, faults=faults).sent(m.KillTask) == []
