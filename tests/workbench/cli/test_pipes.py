"""A pipe can be read only once, and the commands that take a scenario or a log must look at it first."""

import json
import os
import threading
from pathlib import Path

import pytest
from typer.testing import CliRunner

from sparksim.cli.main import app
from sparksim.scenario import gallery
from tests.workbench.eventlog.samples import recorded, text_of

COMMANDS = {"explain": ["--no-advice"], "sweep": ["--workers", "1"], "replay": []}


def makespan(name, source, data=None):
    done = CliRunner().invoke(app, [name, source, "--json", *COMMANDS[name]], input=data, catch_exceptions=False)
    result = json.loads(done.stdout)
    return (result["runs"][0] if name == "sweep" else result)["makespan"]


@pytest.mark.parametrize(
    ("name", "kind"),
    [("explain", "scenario"), ("sweep", "scenario"), ("explain", "text"), ("sweep", "zstd"), ("replay", "zstd")],
)
def test_standard_input_and_a_pipe_read_as_a_file_does(tmp_path, monkeypatch, name, kind):
    monkeypatch.chdir(tmp_path)
    source = gallery()["task-retry"] if kind == "scenario" else recorded("lesson")
    data = text_of("lesson") if kind == "text" else source.read_bytes()
    expected = makespan(name, str(source))
    assert makespan(name, "-", data) == expected
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_bytes, args=[data], daemon=True).start()
    assert makespan(name, "./pipe") == expected
