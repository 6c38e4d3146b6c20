"""`replay`, `import`, `sweep` and `--event-log`, as a user's shell runs them."""

import csv
import json
import shutil

import pytest

from tests.workbench.cli.process import sparksim
from tests.workbench.eventlog.samples import RECORDED, events_of, recorded, text_of, write_events

TABLES = ("makespan", "jobs", "stages", "tasks", "executors")


def as_json(*arguments):
    done = sparksim(*arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_json_has_the_recorded_run_in_the_same_shape():
    result = as_json("replay", recorded("task-fails-once"))
    real = result["recorded"]
    assert real["makespan"] == 4.16
    assert [(job["id"], job["status"]) for job in real["jobs"]] == [
        (job["id"], job["status"]) for job in result["jobs"]
    ]
    assert all(real[table][0].keys() == result[table][0].keys() for table in TABLES[1:])
    assert any("waits for those that ended" in guess for guess in result["guesses"])


def test_a_what_if_is_shown_beside_the_recorded_and_replayed_runs():
    done = sparksim("replay", recorded("dynamic-allocation"), "--executors", "1")
    lines = [line.split() for line in done.stdout.splitlines()]
    assert ["recorded", "replayed", "changed", "change"] in lines
    assert ["executors,", "at", "most", "4", "4", "1", "-75.0%"] in lines
    assert "dynamic allocation is turned off" in done.stderr
    assert max(map(len, done.stdout.splitlines())) <= 80


def test_pools_and_faults_can_be_added():
    fair = as_json("replay", recorded("concurrent-fifo"), "--pools", RECORDED / "fair-pools.xml")
    took = [job["finished"] - job["submitted"] for job in fair["jobs"]]
    assert took[1:] == pytest.approx([6.14, 5.79, 6.30, 3.59], rel=0.05)  # what Spark did under FAIR
    lost = as_json("replay", recorded("concurrent-fifo"), "--fault", "preempt_executor: 1, at: 8s")
    assert [executor["removed"] for executor in lost["executors"] if executor["id"] == "1"] == [8]
    assert lost["makespan"] > lost["replayed"]["makespan"]


@pytest.mark.parametrize(("at", "cause"), [("1s", "before executor 1 joins"), ("1h", "after the last job's end")])
def test_a_fault_that_strikes_nothing_does_not_pass_for_a_prediction(at, cause):
    assert cause in sparksim("replay", recorded("lesson"), "--fault", f"kill_executor: 1, at: {at}").stderr


def test_a_large_error_is_warned_of(tmp_path):
    events = events_of("lesson")
    [event for event in events if event["Event"] == "SparkListenerJobEnd"][-1]["Completion Time"] += 5000
    done = sparksim("replay", write_events(tmp_path / "log", events))
    assert done.returncode == 0
    assert "warning: the unchanged replay is off by -7" in done.stderr


@pytest.mark.parametrize(("name", "changes"), [("executor-lost-reduce", []), ("dynamic-allocation", ["--cores", "1"])])
def test_an_import_runs_to_the_result_of_the_replay(tmp_path, name, changes):
    assert sparksim("import", recorded(name), "-o", tmp_path / "s.yaml", *changes).returncode == 0
    ran, replayed = as_json("run", tmp_path / "s.yaml"), as_json("replay", recorded(name), *changes)
    assert [ran[table] for table in TABLES] == [replayed[table] for table in TABLES]
    assert "# Assumed:" in (tmp_path / "s.yaml").read_text()


def test_no_secret_reaches_any_output(tmp_path):
    secret = "hunter2"
    events = events_of("task-fails-always")
    for event in events:
        if "Spark Properties" in event:
            event["System Properties"] = {"password": secret}
            event["Spark Properties"] |= {
                "spark.hadoop.fs.s3a.secret.key": secret,
                f"spark.{secret}": "1",
                "spark.app.name": secret,
                "spark.master": f"k8s://https://admin:{secret}@cluster",
                "spark.scheduler.allocation.file": f"s3a://key:{secret}@bucket/pools.xml?token={secret}",
                "spark.locality.wait": secret,
            }
        event.get("Properties", {}).update(
            {"spark.job.description": secret, "spark.jobGroup.id": secret, "token": secret}
        )
        event.get("Job Result", {}).get("Exception", {})["Message"] = secret
        event.get("Task End Reason", {})["Description"] = secret
        for stage in event.get("Stage Infos", ()):
            stage["Stage Name"] = stage["RDD Info"][0]["Name"] = f"SELECT '{secret}'"
        for stage in event.get("Stage Infos", ())[:1]:
            stage["Stage Name"] = f"count at /home/{secret}/app.py:7"
    log = write_events(tmp_path / "log", events)
    runs = [
        sparksim("replay", log, "--trace", "--html", tmp_path / "r.html", "--event-log", tmp_path / "export"),
        sparksim("replay", log, "--json"),
        sparksim("import", log),
        sparksim("sweep", log, "--vary", "cores=1,2", "--json", "--html", tmp_path / "s.html"),
    ]
    assert [done.returncode for done in runs] == [0] * 4
    assert "# count at app.py:7" in runs[2].stdout
    written = [(tmp_path / name).read_text() for name in ("r.html", "s.html", "export")]
    assert not any(secret in text for text in [*written, *(done.stdout + done.stderr for done in runs)])


@pytest.mark.parametrize(
    "command", [["import", "-o"], ["replay", "--event-log"], ["sweep", "--csv"]], ids=lambda c: c[0]
)
def test_an_output_never_replaces_the_log(tmp_path, command):
    log = shutil.copy(recorded("lesson"), tmp_path)
    done = sparksim(command[0], log, command[1], log)
    assert done.returncode == 2
    assert (tmp_path / "lesson.zstd").read_bytes() == recorded("lesson").read_bytes()


def test_a_torn_log_replays_with_a_warning_and_another_file_is_refused(tmp_path):
    (tmp_path / "torn").write_bytes(text_of("lesson")[:-3000])
    done = sparksim("replay", tmp_path / "torn")
    assert (done.returncode, "torn or damaged" in done.stderr, "unfinished" in done.stderr) == (0, True, True)
    done = sparksim("replay", RECORDED / "fair-pools.xml")
    assert (done.returncode, done.stdout) == (2, "")
    assert "fair-pools.xml: this is not a Spark event log" in done.stderr


def test_a_run_exports_a_log_that_replays_to_its_makespan(tmp_path):
    result = as_json("run", "executor-lost-reduce", "--event-log", tmp_path / "run.zstd")
    assert as_json("replay", tmp_path / "run.zstd")["makespan"] == result["makespan"]


def test_a_sweep_over_a_log_gives_what_replay_gives(tmp_path):
    runs = as_json("sweep", recorded("w1-4cores"), "--vary", "executors=1,4", "--csv", tmp_path / "runs.csv")["runs"]
    replayed = as_json("replay", recorded("w1-4cores"), "--executors", "4")
    assert runs[1] | {"settings": {"executors": 4}, "seed": 0} == runs[1]
    assert (runs[1]["makespan"], runs[1]["core_seconds"]) == (replayed["makespan"], replayed["core_seconds"])
    with (tmp_path / "runs.csv").open() as rows:
        assert [float(row["makespan"]) for row in csv.DictReader(rows)] == [run["makespan"] for run in runs]


def test_a_sweep_prints_the_other_runs_when_one_fails():
    done = sparksim("sweep", "rides", "--vary", "executors=1,3,6", "--vary", "spark.task.cpus=1,64", "--cores", "1")
    assert done.returncode == 1
    assert done.stdout.count("1 run with no result") == 3
    assert "more than executors=3 saves under 5%" in done.stdout
    assert "no result for executors=1, spark.task.cpus=64, seed=0 (and 2 more)" in done.stderr
