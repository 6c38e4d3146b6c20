import csv
import json
import shutil

import pytest

from tests.workbench.cli.process import sparksim
from tests.workbench.eventlog.samples import recorded

ODD = "=1+1<img src=x>\x1b[2J"


@pytest.fixture
def logs(tmp_path):
    (tmp_path / "logs").mkdir()
    shutil.copy(recorded("lesson"), tmp_path / "logs" / ODD)
    (tmp_path / "logs" / f"{ODD}.zstd").write_text("broken")
    return tmp_path / "logs"


def test_names_stay_text_in_every_output(logs, tmp_path):
    done = sparksim("scan", logs, "--csv", tmp_path / "out.csv", "--html", tmp_path / "out.html")
    table, page = ((tmp_path / name).read_text() for name in ("out.csv", "out.html"))
    assert done.returncode == 0
    assert "\x1b" not in done.stdout + done.stderr + table + page
    good, bad = csv.DictReader(table.splitlines())
    assert (good["log"], good["error"]) == ("'=1+1<img src=x>\\x1b[2J", "")
    assert bad["error"].startswith("this is not a Spark event log")
    assert "<img" not in page
    assert page.count("=1+1&lt;img src=x&gt;") == 2


@pytest.mark.parametrize("target", ["logs/plain", "linked", "part"])
def test_no_output_replaces_a_log(logs, tmp_path, target):
    (logs / "rolling").mkdir()
    shutil.copy(recorded("lesson"), tmp_path / target)
    (logs / "link").symlink_to(tmp_path / "linked")
    (logs / "rolling/events_1_app").symlink_to(tmp_path / "part")
    done = sparksim("scan", logs, "--csv", tmp_path / target)
    assert (done.returncode, "would alter the input" in done.stderr) == (2, True)
    assert (tmp_path / target).read_bytes() == recorded("lesson").read_bytes()


def test_a_report_may_lie_beside_the_logs_and_be_written_again(logs):
    runs = [sparksim("scan", ".", "--csv", "out.csv", "--json", "--workers=1", cwd=logs) for _ in range(2)]
    assert [json.loads(done.stdout)["skipped"] for done in runs] == [[], ["out.csv"]]


def test_it_is_an_error_if_no_log_can_be_read(logs):
    (logs / ODD).unlink()
    done = sparksim("scan", logs, "--json")
    assert (done.returncode, "no log could be read" in done.stderr) == (2, True)
    assert json.loads(done.stdout)["applications"][0]["error"]


@pytest.mark.xdist_group("history server")
def test_sparks_history_server_gives_what_its_folder_does(history_server, tmp_path):
    pytest.importorskip("fsspec", reason="needs the remote extra")
    url = history_server.url.replace("//", "//me:hunter2@") + "/?token=hunter2"
    done = sparksim("scan", url, "--json", "--csv", tmp_path / "csv", "--html", tmp_path / "html")
    assert "hunter2" not in done.stdout + done.stderr + (tmp_path / "csv").read_text() + (tmp_path / "html").read_text()
    served = json.loads(done.stdout)["applications"]
    stored = json.loads(sparksim("scan", history_server.logs, "--json").stdout)["applications"]
    assert [row["error"] for row in served] == [None] * len([*history_server.logs.iterdir()])
    assert {row["log"]: row["failed_jobs"] for row in served}.items() >= {("retried/1", 1), ("retried/2", 0)}
    keys = "makespan", "core_hours", "change", "saves", "saves_core_hours"
    assert [[row[key] for key in keys] for row in served] == [[row[key] for key in keys] for row in stored]
