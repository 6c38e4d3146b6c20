"""`sparksim run`: what it prints, and its exit status."""

import gc
import json
import os
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from sparksim.analysis.explanation import Explanation
from sparksim.cli.main import app
from sparksim.scenario import load_scenario
from sparksim.simulation import Simulation
from sparksim.support.errors import InputError
from tests.workbench.cli.process import sparksim
from tests.workbench.scenario.samples import ALL

# Three tasks of 2s on three cores.
SMALL = "cluster: {executors: 1, cores: 3}\nrdds:\n  a: {partitions: 3, time: 2s}\njobs:\n  - {name: count, rdd: a}\n"
ALL_DEAD = SMALL + "faults:\n  - {kill_executor: 1, at: 1s}\n"


@pytest.fixture
def run(tmp_path):
    def run(text, *options):
        path = tmp_path / "my.yaml"
        path.write_text(text, encoding="utf-8")
        return CliRunner().invoke(app, ["run", str(path), *options], catch_exceptions=False)

    return run


def test_the_json_has_the_published_shape(run):
    result = json.loads(run(SMALL, "--json").stdout)
    assert result["makespan"] == 2
    job = {"id": 0, "name": "count", "status": "succeeded", "submitted": 0, "finished": 2, "error": None}
    stage = {"id": 0, "attempt": 0, "rdd": "a", "tasks": 3, "status": "succeeded", "submitted": 0, "finished": 2}
    task = {"id": 0, "stage": 0, "stage_attempt": 0, "partition": 0, "attempt": 0, "executor": "1", "host": "host-1"}
    task |= {"locality": "PROCESS_LOCAL", "speculative": False, "launched": 0, "finished": 2, "outcome": "Success"}
    executor = {"id": "1", "host": "host-1", "cores": 3, "added": 0, "removed": None}
    job |= {"stages": [0], "skipped_stages": []}
    for table, row in {"jobs": job, "stages": stage, "tasks": task, "executors": executor}.items():
        assert {key: result[table][0][key] for key in row} == row


def test_warnings_and_traces_stay_off_standard_output(run):
    done = run(SMALL + "conf: {spark.executor.memory: 1g}\n", "--json", "--trace")
    assert json.loads(done.stdout)["makespan"] == 2
    assert "warning: ignored" in done.stderr
    relay = [line.split(None, 1)[1] for line in done.stderr.splitlines() if " LaunchTask task_id=0 " in line]
    assert [hop.split("  ")[0] for hop in relay] == [
        "TaskScheduler -> SchedulerBackend",
        "SchedulerBackend -> ExecutorBackend[1]",
    ]


@pytest.mark.parametrize(
    ("options", "makespan"),
    [(["--cores", "1"], 6), (["--cores", "1", "--executors", "2"], 4), (["--conf", "spark.task.cpus=2"], 6)],
)
def test_options_reach_the_run(run, options, makespan):
    assert json.loads(run(SMALL, "--json", *options).stdout)["makespan"] == makespan


def test_the_seed_picks_the_drawn_times(run):
    drawn = SMALL.replace("2s", "{uniform: {min: 1s, max: 9s}}")
    assert run(drawn, "--seed", "5", "--json").stdout == run(drawn + "seed: 5\n", "--json").stdout
    assert run(drawn, "--seed", "5", "--json").stdout != run(drawn, "--json").stdout


def test_a_failed_job_is_an_ordinary_result(run):
    done = run(SMALL + "faults:\n  - {fail_task: a, partition: 1, runs: all}\n")
    assert (done.exit_code, done.stderr) == (0, "")
    assert "1 job failed" in done.stdout
    assert "failed 4 times" in done.stdout


@pytest.mark.parametrize(
    ("expect", "miss"),
    [
        ("makespan: 3s", "makespan: wanted 3s, got 2s"),
        ("makespan: {max: 1999ms}", "makespan: wanted at most 1.999s, got 2s"),
        ("jobs: {count: failed}", "jobs.count: wanted failed, got succeeded"),
        ("stage_attempts: 2", "stage_attempts: wanted 2, got 1"),
        ("stage_attempts: ['0.0:4']", "stage_attempts: wanted 0.0:4, got 0.0:3"),
        ("stage_attempts: []", "stage_attempts: wanted none, got 0.0:3"),
        ("tasks: {min: 4, max: 5}", "tasks: wanted at least 4 and at most 5, got 3"),
        ("outcomes: {Success: 0}", "outcomes.Success: wanted 0, got 3"),
        ("locality: {ANY: 1}", "locality.ANY: wanted 1, got 0"),
        ("skipped_stages: 1", "skipped_stages: wanted 1, got 0"),
        ("speculative: 1", "speculative: wanted 1, got 0"),
        ("executors_used: 0", "executors_used: wanted 0, got 1"),
        ("executors_removed: 1", "executors_removed: wanted 1, got 0"),
    ],
)
def test_a_miss_prints_wanted_beside_got(run, expect, miss):
    done = run(f"{SMALL}expect: {{{expect}}}\n")
    assert (done.exit_code, done.stderr) == (1, f"missed {miss}\n")
    assert "0 of 1 hold" in done.stdout


def test_a_miss_is_in_the_json_too(run):
    done = run(SMALL + "expect: {makespan: 2s}\n", "--json", "--cores", "1")
    assert done.exit_code == 1
    assert json.loads(done.stdout)["expectations"] == [
        {"what": "makespan", "wanted": "2s", "got": "6s", "holds": False}
    ]


def test_a_fault_that_comes_too_late_gets_a_warning(run):
    done = run(ALL_DEAD.replace("at: 1s", "at: 1min"))
    assert (done.exit_code, done.stderr) == (0, "warning: kill_executor at 60s comes after the last job's end\n")


@pytest.mark.parametrize(
    ("fault", "warning"),
    [
        ("kill_executor: 2, at: 1s", "warning: kill_executor comes before executor 2 joins, at 5s\n"),
        ("kill_executor: 2, at: 5s", ""),
        ("kill_executor: 7, at: 5s", "warning: kill_executor names executor 7, which never joins\n"),
        ("delay: network, executor: 2, at: 1s, by: 9s", ""),
        ("cancel_job: a, at: 2s", "warning: cancel_job comes before a is submitted, at 2s\n"),
        ("cancel_job: a, at: 3s", ""),
    ],
)
def test_a_fault_that_comes_too_early_gets_a_warning(run, fault, warning):
    cluster = "cluster: {executors: [{}, {joins: 5s}], on_demand: {}}"
    done = run(f"{{{cluster}, rdds: {{a: {{partitions: 9}}}}, jobs: [{{rdd: a, at: 2s}}], faults: [{{{fault}}}]}}")
    assert (done.exit_code, done.stderr) == (0, warning)


def test_a_stuck_job_is_reported_with_its_reason(run):
    done = run(ALL_DEAD, "--json")
    assert done.exit_code == 1
    assert "job count is stuck: no executor is left" in done.stderr
    assert json.loads(done.stdout)["jobs"][0]["status"] == "stuck"


def test_a_job_may_be_expected_to_be_stuck(run):
    assert run(ALL_DEAD + "expect: {jobs: {count: stuck}}\n").exit_code == 0


def test_a_bundled_scenario_is_held_to_its_expectations_only_as_shipped():
    same, other = (CliRunner().invoke(app, ["run", "rides", "--cores", cores]) for cores in "21")
    assert (same.exit_code, other.exit_code) == (0, 0)
    assert "4 of 4 hold" in same.stdout
    assert "not checked" in other.stdout


def test_names_stay_text_everywhere(run):
    name = r'"\e]0;x\a\e[2J\r\u202e\nb"'
    text = ALL_DEAD.replace("count", name).replace("  a:", f"  {name}:").replace("rdd: a", f"rdd: {name}")
    text = text.replace("executors: 1", f"executors: [{{id: {name}}}]").replace("executor: 1", f"executor: {name}")
    done = run(f"{text}name: {name}\nexpect: {{jobs: {{{name}: failed}}}}\n", "--trace")
    assert r"\x1b[2J" in done.stdout
    assert (done.stdout + done.stderr).replace("\n", "").isprintable()
    assert not any(line.startswith("b") for line in (done.stdout + done.stderr).splitlines())


def test_an_event_log_is_sent_to_replay(run):
    with pytest.raises(InputError, match="use `sparksim replay`"):
        run('{"Event":"SparkListenerLogStart"}\n{"Event":"SparkListenerApplicationStart"}\n')


@pytest.mark.parametrize("option", ["--html", "--event-log"])
@pytest.mark.parametrize("name", ["my.yaml", "pools.xml"])
def test_no_output_replaces_an_input(run, tmp_path, option, name):
    (tmp_path / "pools.xml").write_text(xml := '<pool name="etl"/>')
    text = SMALL + "conf: {spark.scheduler.allocation.file: pools.xml}"
    with pytest.raises(InputError, match="would alter the input"):
        run(text, option, str(tmp_path / name))
    assert [path.read_text() for path in sorted(tmp_path.iterdir())] == [text, xml]


def test_two_outputs_cannot_share_a_path(run, tmp_path):
    with pytest.raises(InputError, match="two outputs"):
        run(SMALL, "--html", str(tmp_path / "out"), "--event-log", f"{tmp_path}/./out")


def test_bad_input_exits_2_with_one_line(tmp_path):
    (tmp_path / "my.yaml").write_text(SMALL.replace("partitions", "partitons"))
    done = sparksim("run", "my.yaml", "--json", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr == "error: my.yaml:3: rdds.a.partitons: unknown key; did you mean 'partitions'?\n"


def test_standard_input():
    assert json.loads(sparksim("run", "-", "--json", input=SMALL).stdout)["makespan"] == 2


def test_the_result_and_its_page_come_before_any_change_is_tried(run, tmp_path, monkeypatch):
    page, seen, try_changes = tmp_path / "page.html", [], Explanation.try_changes

    def look(*arguments):
        seen.extend([sys.stdout.buffer.getvalue().decode(), page.read_text(encoding="utf-8")])
        return try_changes(*arguments)

    monkeypatch.setattr(Explanation, "try_changes", look)
    run(SMALL.replace("cores: 3", "cores: 1"), "--html", str(page))
    assert "makespan 6s" in seen[0]
    assert "No change was tried" in seen[1]
    assert "--executors 2" in page.read_text(encoding="utf-8")


def test_the_same_bytes_whatever_the_hash_seed_and_locale():
    """Each sample's summary, JSON and trace, in one process for each hash seed."""
    program = """if True:
        import sys
        from sparksim.cli.main import main
        for path in sys.argv[1:]:
            for options in ([], ["--json", "--trace"]):
                sys.argv = ["sparksim", "run", path, *options]
                try:
                    main()
                except SystemExit as end:
                    assert not end.code
    """
    paths = [str(path) for path in ALL if not path.stem.startswith("plugins") and tasks(path) < 40]
    first, second = (
        subprocess.run([sys.executable, "-c", program, *paths], env=os.environ | env, capture_output=True, check=True)
        for env in ({"PYTHONHASHSEED": "1"}, {"PYTHONHASHSEED": "2", "PYTHONIOENCODING": "ascii", "COLUMNS": "30"})
    )
    assert first.stdout.count(b'{"makespan"') == len(paths) > 10
    assert first.stdout.splitlines() == second.stdout.splitlines()
    assert first.stderr.splitlines() == second.stderr.splitlines()


def tasks(path):
    return len(Simulation(load_scenario(path)).run().tasks)


@pytest.mark.parametrize(("repeat", "most"), [(1, 2_000_000), (2, 200_000)])
def test_many_rdds_or_jobs_do_not_put_off_garbage_collection(run, repeat, most):
    rdds = {"r0": {"partitions": 200_000}} | {f"r{step + 1}": {"narrow": f"r{step}"} for step in range(20)}
    jobs = [{"rdd": "r20", "partitions": [0], "repeat": repeat}]
    before = gc.get_threshold()
    try:
        assert run(json.dumps({"cluster": {"cores": 1}, "rdds": rdds, "jobs": jobs})).exit_code == 0
        assert gc.get_threshold()[0] <= most
    finally:
        gc.set_threshold(*before)
