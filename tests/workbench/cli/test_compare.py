import json

import pytest
from typer.testing import CliRunner

from sparksim.cli.main import app
from tests.workbench.cli.process import sparksim
from tests.workbench.eventlog.samples import Log, recorded


@pytest.fixture
def logs(tmp_path):
    """The second is 10% slower, and holds twice the cores."""
    for name, executors, until in (("old", 1, 10_000), ("new", 2, 11_000)):
        log = Log(executors=executors)
        log.simple_job(0, 0, until, **{"spark.job.description": "hunter2"})
        log.save(tmp_path).rename(tmp_path / name)
    return str(tmp_path / "old"), str(tmp_path / "new")


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ([], 0),
        (["--max-slower", "10%"], 0),
        (["--max-slower", "9.9%"], 1),
        (["--max-slower", "0%"], 1),
        (["--max-cost", "120%"], 0),
        (["--max-slower", "50%", "--max-cost", "119%"], 1),
        *((["--max-cost", odd], 2) for odd in ("0.1", "-5%", "nan%", "%")),
    ],
    ids=str,
)
def test_the_gate(logs, options, status):
    done = CliRunner().invoke(app, ["compare", *logs, *options])
    assert done.exit_code == status
    assert ("past the limit" in done.output) == (status == 1)
    assert "hunter2" not in done.output


def test_a_newly_failed_job_fails_the_gate_and_the_json_says_so():
    done = sparksim("compare", recorded("task-fails-once"), recorded("task-fails-always"), "--max-cost=900%", "--json")
    data = json.loads(done.stdout)
    assert (done.returncode, done.stderr) == (1, "failed: job 1 newly failed\n")
    assert (data["newly_failed"], data["cause"]) == ([1], "failures")
    changes = [abs(stage["seconds"]) for stage in data["stages"]]
    assert changes == sorted(changes, reverse=True)


def test_descriptions_are_shown_when_asked_for(logs):
    assert "hunter2" in CliRunner().invoke(app, ["compare", *logs, "--names"]).output
