"""A log's free text reaches no output unless it is asked for, and then only as text."""

import json

from tests.workbench.cli.process import sparksim
from tests.workbench.eventlog.planted import SECRET, planted

QUESTIONS = "--stage", 18, "--job", 10, "--task", 161, "--executor", 1


def test_no_secret_reaches_any_output_without_names(tmp_path):
    log, out = tmp_path / "logs/log", tmp_path / "out"
    for folder in log.parent, out:
        folder.mkdir()
    planted(log)
    runs = [
        sparksim("explain", log, "--workers", 1, "--html", out / "explain", "--event-log", out / "export"),
        sparksim("explain", log, "--no-advice", "--json", "--trace", *QUESTIONS),
        sparksim("explain", log, "--no-advice", "--json", "--cores", 2, "--html", out / "changed"),
        sparksim("replay", log, "--html", out / "replay"),
        sparksim("replay", log, "--json"),
        sparksim("import", log),
        sparksim("compare", log, log, "--json"),
        sparksim("scan", log.parent, "--workers", 1, "--json", "--html", out / "scan"),
    ]
    assert [done.returncode for done in runs] == [0] * len(runs)
    for text in (*(done.stdout + done.stderr for done in runs), *(path.read_text() for path in out.iterdir())):
        assert SECRET not in text
    assert "count at app.py:7: sort-merge join, aggregate, sort" in " ".join(runs[0].stdout.split())
    assert runs[0].stdout.count("--names") == 1


def test_names_are_shown_when_asked_for_and_stay_text(tmp_path):
    hostile = "</script><img src=x>\x1b[2J\u202e"
    log, page = planted(tmp_path / "log", hostile), tmp_path / "page"
    text = sparksim("explain", log, "--no-advice", "--names", "--html", page).stdout
    assert "\\x1b[2J" in text
    assert text.replace("\n", "").isprintable()
    assert "--names" not in text
    assert "&lt;/script&gt;&lt;img" in page.read_text()
    assert "<img" not in page.read_text()
    names = json.loads(sparksim("explain", log, "--no-advice", "--names", "--json").stdout)["names"]
    assert f"db.{hostile}" in names["stages"]["stage-15"]["tables"]
    assert names["jobs"]["job-10"]["description"] == hostile
