"""Remote shuffle services, Kubernetes' pods and losses for memory, as logs show them."""

import json

import pytest

from sparksim import explain
from sparksim.eventlog.replay import replay_log
from sparksim.scenario import faults as f
from tests.workbench.eventlog.samples import Log, write_events
from tests.workbench.eventlog.test_predictions import export, one_job, predict

CELEBORN = {
    "spark.shuffle.manager": "org.apache.spark.shuffle.celeborn.SparkShuffleManager",
    "spark.shuffle.sort.io.plugin.class": "org.apache.spark.shuffle.celeborn.CelebornShuffleDataIO",
}
SIZE = "spark.kubernetes.allocation.batch.size"
PODS = {"master": "k8s", "cores": 1, "on_demand": {"startup": 5}}
WORK = {"work": {"partitions": 40, "time": 100}}
POD_FAILED = "The executor with id 1 exited with exit code "


def arrivals(result):
    return [each.added for each in result.executors]


def test_a_replay_keeps_the_output_that_outlived_its_executor(tmp_path):
    rdds = {"map": {"partitions": 4, "time": 100}, "reduce": {"shuffle": "map", "partitions": 6, "time": 10}}
    cluster, faults = {"master": "k8s", "executors": 4, "cores": 1}, [{"kill_host": "host-2", "at": 105}]
    log = export(tmp_path, spark="3.5", conf=CELEBORN, cluster=cluster, rdds=rdds, faults=faults)
    assert predict(log).makespan == 120
    assert predict(log, conf=dict.fromkeys(CELEBORN, "sort")).makespan > 220


def test_no_other_class_name_comes_through(tmp_path):
    log = one_job(Log(dict.fromkeys(CELEBORN, "com.example.Secret")), tmp_path, 0, [(0, "1", 0, 1000)])
    assert "Secret" not in replay_log(log).scenario.model_dump_json()


@pytest.mark.parametrize(("version", "size"), [("3.5.1", None), ("4.0.0", "10"), ("4.1.0", "10"), ("4.2.0", None)])
def test_a_log_has_its_own_versions_batch_size(tmp_path, version, size):
    log = one_job(Log({"spark.master": "k8s://api"}, version=version), tmp_path, 0, [(0, "1", 0, 1000)])
    assert replay_log(log).scenario.conf.get(SIZE) == size


def test_a_what_if_paces_the_pods_once(tmp_path):
    log = export(tmp_path, spark="3.5", conf={"spark.executor.instances": 10}, cluster=PODS, rdds=WORK)
    assert arrivals(predict(log)) == [5] * 5 + [6] * 5
    assert arrivals(predict(log, executors=20)) == [5] * 5 + [6] * 5 + [7] * 5 + [8] * 5
    assert arrivals(predict(log, conf={SIZE: 10})) == [5] * 10
    assert arrivals(predict(log, conf={SIZE: 4}, executors=12)) == [5] * 4 + [6] * 4 + [7] * 4


def test_dynamic_allocation_is_replayed_as_it_was_and_answers_to_the_batch_size(tmp_path):
    log = export(tmp_path, spark="3.5", conf={"spark.dynamicAllocation.enabled": True}, cluster=PODS, rdds=WORK)
    # The target grows by 1, 2, 4, 8, 16 and 9, from 1s on.
    assert arrivals(predict(log)) == [6] + [7] * 2 + [8] * 4 + [9 + number // 5 for number in range(33)]
    assert arrivals(predict(log, conf={SIZE: 50})) == [6] + [7] * 2 + [8] * 4 + [9] * 8 + [10] * 16 + [11] * 9


def lost(folder, *reasons):
    log = Log({"spark.master": "k8s://api"})
    for reason in reasons:
        log.remove("2", 200_000, reason)
    return replay_log(one_job(log, folder, 0, [(0, "1", 0, 300_000)]))


@pytest.mark.parametrize(
    ("reason", "memory"),
    [
        ("Command exited with code 52", True),
        ("Command exited with code 137", True),
        (POD_FAILED + "52(JVM OOM).", True),
        (POD_FAILED + "137(SIGKILL, possible container OOM). image: spot-jobs termination reason: OOMKilled", True),
        ("Container killed by YARN for exceeding memory limits. 5.6 GB of 5.5 GB physical memory used.", True),
        ("Container killed by YARN for exceeding virtual memory limits.", True),
        ("Container from a bad node: container_1 on host: a. Exit status: 137. Diagnostics: Killed", True),
        ("Container marked as failed: container_1 on host: a. Exit status: 52.", True),
        ("Container container_1 on host: a was preempted. Exit code is 137", False),
        (POD_FAILED + "143(SIGTERM).", False),
        ("Command exited with code 1", False),
        ("Command exited with code 520", False),
    ],
)
def test_the_reasons_that_mean_memory(tmp_path, reason, memory):
    replay = lost(tmp_path, reason)
    (fault,) = replay.scenario.faults
    assert (getattr(fault, "cause", None) == "memory") == ("memory" in replay.recorded.executors[1].reason) == memory


@pytest.mark.parametrize(
    ("reasons", "kind"),
    [
        (["The executor with id 2 was deleted by a user or the framework."], "preempt_executor"),
        (["Executor killed by driver."], "decommission_executor"),
        (["Executor killed by driver.", "Executor heartbeat timed out after 150000 ms"], "silence_executor"),
    ],
)
def test_what_kubernetes_means_by_a_removal(tmp_path, reasons, kind):
    assert f.kind_of(lost(tmp_path, *reasons).scenario.faults[0]) == kind


def test_silent_pods_are_forgiven_in_a_replay_too(tmp_path):
    faults = [{"silence_executor": number + 1, "at": 30 + 180 * number} for number in range(4)]
    rdds = {"work": {"partitions": 1, "time": 300}}
    (job,) = predict(export(tmp_path, cluster=PODS | {"executors": 1}, rdds=rdds, faults=faults)).jobs
    assert (job.status, job.finished) == ("succeeded", pytest.approx(1025, abs=1))


@pytest.mark.parametrize("spark", ["3.5", "4.3"])
@pytest.mark.parametrize("reason", ["Executor lost: out of memory", POD_FAILED + "137. termination reason: OOMKilled"])
def test_a_job_that_ran_out_of_memory_is_not_helped_by_more_tries(tmp_path, spark, reason):
    faults = [{"out_of_memory": "work", "partition": 0, "runs": "all", "after": 20}]
    rdds, cluster = {"work": {"partitions": 1, "time": 60}}, PODS | {"executors": 1, "cores": 4}
    log = export(tmp_path, spark=spark, cluster=cluster, rdds=rdds, faults=faults)
    events = [json.loads(line) for line in log.read_text().splitlines()]
    write_events(log, [each | {"Removed Reason": reason} if "Removed Reason" in each else each for each in events])
    explanation = explain(log)
    assert "executors 1, 2, 3 and 4 (out of memory)" in explanation.findings[0].summary
    assert "maxFailures" not in json.dumps(explanation.to_dict()["advice"] + explanation.to_dict()["rejected"])
    assert predict(log).jobs[0].finished == 96
    (job,) = predict(log, conf={"spark.task.maxFailures": 8}).jobs
    assert (job.status, job.finished) == ("failed", 196)


@pytest.mark.parametrize(("master", "asking"), [("standalone", 0), ("yarn", 0.2)])
def test_a_task_that_ran_out_of_memory_no_sooner_than_its_retry_ended_is_lost_in_a_replay_too(tmp_path, master, asking):
    cluster, rdds = PODS | {"master": master, "executors": 1}, {"work": {"partitions": 2, "time": 10}}
    result = predict(export(tmp_path, cluster=cluster, rdds=rdds, faults=[{"out_of_memory": "work"}]))
    assert sorted(task.outcome for task in result.tasks) == ["ExecutorLostFailure"] * 2 + ["Success"] * 2
    assert result.tasks[0].finished == pytest.approx(10 + asking, abs=0.01)
    assert result.makespan == pytest.approx(4 * 10 + 2 * 5, abs=0.01)


def drained(folder, cores, tasks):
    conf = {"spark.decommission.enabled": True, "spark.storage.decommission.enabled": True}
    cluster = {"master": "standalone", "executors": 2, "cores": cores}
    rdds = {"map": {"partitions": 2 * cores, "time": 5}, "reduce": {"shuffle": "map", "partitions": tasks, "time": 5}}
    return export(folder, conf=conf, cluster=cluster, rdds=rdds, faults=[{"decommission_executor": "1", "at": 2}])


@pytest.mark.parametrize("cores", [1, 2])
def test_a_decommissioned_executor_takes_no_tasks_while_it_migrates_in_a_replay(tmp_path, cores):
    result = predict(drained(tmp_path, cores, 8 * cores))
    assert (result.makespan, {task.outcome for task in result.tasks}) == (5 + 8 * 5, {"Success"})


def test_a_what_if_keeps_the_notice_with_the_loss(tmp_path):
    result = predict(drained(tmp_path, 1, 20), executors=3)
    assert (result.makespan, {task.outcome for task in result.tasks}) == (5 + 10 * 5, {"Success"})


@pytest.mark.parametrize("recorded", [True, False])
def test_an_executor_that_was_drained_while_idle_migrates_its_output_if_the_settings_say_so(tmp_path, recorded):
    key = "spark.storage.decommission.enabled"
    rdds = {"map": {"partitions": 2, "time": 50}, "reduce": {"shuffle": "map", "partitions": 1, "time": 5}}
    log = export(
        tmp_path,
        conf={"spark.decommission.enabled": True, key: recorded},
        cluster={"master": "k8s", "executors": 2, "cores": 1},
        rdds=rdds,
        jobs=[{"rdd": "reduce"}, {"rdd": "reduce", "name": "again", "at": 200}],
        faults=[{"decommission_executor": "1", "at": 60}],
    )
    assert [predict(log, conf={key: migrating}).makespan for migrating in (True, False)] == [205, 255]
