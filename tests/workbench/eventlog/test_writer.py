import json
import os
import socket
import subprocess
import time
import urllib.request
from collections import Counter
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

import pytest

from sparksim.eventlog.replay import replay_log
from sparksim.eventlog.writer import event_log
from sparksim.scenario import gallery, load_scenario, parse_scenario
from sparksim.simulation import Simulation
from sparksim.support.errors import InputError
from tests.oracle.spark import missing

EVENTFUL = parse_scenario("""
name: eventful
conf: {spark.speculation: true, spark.scheduler.mode: FAIR}
pools: {etl: {weight: 2}}
cluster: {executors: 4, cores: 2}
rdds:
  lines: {partitions: 12, time: 1s, output: 1MB, records: 100, cache: true}
  counts: {shuffle: lines, partitions: 12, time: 1s}
  broken: {shuffle: lines, partitions: 2, time: 1s}
  endless: {partitions: 2, time: 1h}
jobs:
  - {name: first, rdd: counts, pool: etl}
  - {name: again, rdd: counts, after: first}
  - {name: doomed, rdd: broken, after: again}
  - {name: dropped, rdd: endless, after: doomed, cancel_after: 1s}
faults:
  - {fail_task: lines, partition: 1, after: 500ms}
  - {slow_task: lines, partition: 2, time: 30s}
  - {kill_executor: "2", at: 1500ms}
  - {kill_executor: "3", at: 4500ms}
  - {fail_task: broken, partition: 0, runs: all, after: 100ms}
""")


def export(scenario, path):
    simulation = Simulation(scenario)
    with event_log(simulation, path):
        return simulation.run()


@pytest.mark.parametrize("name", gallery())
def test_an_exported_run_replays_to_its_makespan(tmp_path, name):
    result = export(load_scenario(name), tmp_path / "log.zstd")
    if not result.tasks:
        with pytest.raises(InputError, match="nothing to replay"):
            replay_log(tmp_path / "log.zstd")
        return
    # A log counts whole milliseconds, and tasks drawn from a distribution do not.
    assert replay_log(tmp_path / "log.zstd").replayed.makespan == pytest.approx(result.makespan, rel=0.001)


def test_an_export_reads_back_as_the_run_it_was(tmp_path):
    result = export(EVENTFUL, tmp_path / "log")
    assert set(result.outcomes()) == {
        *("Success", "ExceptionFailure", "TaskKilled", "ExecutorLostFailure", "Resubmitted", "FetchFailed")
    }
    recorded = replay_log(tmp_path / "log").recorded
    assert (recorded.tasks, recorded.resubmitted) == (result.tasks, result.resubmitted)
    assert [job[2:5] for job in recorded.jobs] == [job[2:5] for job in result.jobs]
    assert [executor[:5] for executor in recorded.executors] == [executor[:5] for executor in result.executors]


def test_the_same_run_gives_the_same_bytes(tmp_path):
    export(EVENTFUL, tmp_path / "one")
    export(EVENTFUL, tmp_path / "two")
    assert (tmp_path / "one").read_bytes() == (tmp_path / "two").read_bytes()


def test_an_interrupted_export_leaves_no_file(tmp_path):
    with pytest.raises(KeyboardInterrupt), Simulation(EVENTFUL) as simulation, event_log(simulation, tmp_path / "log"):
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == []


def test_a_name_that_promises_another_codec_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"ends in \.zstd"):
        export(EVENTFUL, tmp_path / "log.lz4")


@contextmanager
def history_server(logs, scratch):
    """Yields a function that calls the REST API of Spark's own History Server, on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (scratch / "hosts").write_text(f"127.0.0.1 localhost {socket.gethostname()}\n")
    options = {
        "spark.history.fs.logDirectory": logs.as_uri(),
        "spark.history.ui.port": port,
        "java.net.preferIPv4Stack": "true",
        "jdk.net.hosts.file": scratch / "hosts",
        "java.io.tmpdir": scratch,
    }
    jars = Path(find_spec("pyspark").origin).parent / "jars" / "*"
    command = ["java", "-XX:TieredStopAtLevel=1", *(f"-D{key}={value}" for key, value in options.items())]
    command += ["-cp", jars, "org.apache.spark.deploy.history.HistoryServer"]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(path):
        with direct.open(f"http://127.0.0.1:{port}/api/v1/applications{path}", timeout=120) as response:
            return json.load(response)

    with (
        (scratch / "server.log").open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | {"SPARK_LOCAL_IP": "127.0.0.1"}) as server,
    ):
        try:
            deadline, listed = time.monotonic() + 180, []
            while len(listed) < len(list(logs.iterdir())):
                assert server.poll() is None, (scratch / "server.log").read_text()
                assert time.monotonic() < deadline, (scratch / "server.log").read_text()
                time.sleep(0.5)
                with suppress(OSError):
                    listed = get("")
            yield get
        finally:
            server.kill()


@pytest.mark.skipif(missing() is not None, reason=str(missing()))
def test_sparks_history_server_sees_the_run_as_we_do(tmp_path):
    (logs := tmp_path / "logs").mkdir()
    result = export(EVENTFUL, logs / "eventful.zstd")
    export(EVENTFUL.replace(name="plain"), logs / "plain")
    with history_server(logs, tmp_path) as get:
        applications = {each["name"]: each for each in get("")}
        assert [each["attempts"][0]["completed"] for each in applications.values()] == [True, True]
        app = f"/{applications['eventful']['id']}"
        jobs, stages, executors = get(f"{app}/jobs"), get(f"{app}/stages?details=true"), get(f"{app}/allexecutors")

    assert [(job["jobId"], job["description"], job["status"]) for job in reversed(jobs)] == [
        (job.id, job.name, "SUCCEEDED" if job.status == "succeeded" else "FAILED") for job in result.jobs
    ]
    ran = [stage for stage in stages if stage["status"] in ("COMPLETE", "FAILED")]
    assert sorted(
        (stage["stageId"], stage["attemptId"], stage["numTasks"], stage["status"]) for stage in ran
    ) == sorted(
        (stage.id, stage.attempt, stage.tasks, "COMPLETE" if stage.status == "succeeded" else "FAILED")
        for stage in result.stages
    )
    tasks = sorted((task for stage in ran for task in stage["tasks"].values()), key=lambda task: task["taskId"])
    assert [(task["taskId"], task["executorId"], task["speculative"]) for task in tasks] == [
        (task.id, task.executor, task.speculative) for task in result.tasks
    ]
    assert any(task["speculative"] for task in tasks)
    outcomes = result.outcomes()
    counted = Counter()
    for stage in ran:
        counted.update({key: stage[key] for key in ("numCompleteTasks", "numKilledTasks", "numFailedTasks")})
    assert counted == {
        "numCompleteTasks": outcomes.pop("Success"),
        "numKilledTasks": outcomes.pop("TaskKilled"),
        "numFailedTasks": outcomes.total(),
    }
    assert {each["id"]: each["isActive"] for each in executors} == {"1": True, "2": False, "3": False, "4": True}
