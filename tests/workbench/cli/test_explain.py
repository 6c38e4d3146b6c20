import json

import pytest

from tests.workbench.cli.process import sparksim
from tests.workbench.eventlog.samples import recorded


def test_the_advised_flags_save_what_was_claimed():
    data = json.loads(sparksim("explain", "one-executor", "--json").stdout)
    assert sum(data["breakdown"].values()) == pytest.approx(data["makespan"])
    first = data["advice"][0]
    after = json.loads(sparksim("run", "one-executor", *first["change"].split(), "--json").stdout)
    assert (data["makespan"], first["saves"], after["makespan"]) == (14, 9, 5)


def test_the_flags_advised_for_a_log_save_what_was_claimed_in_a_replay():
    log = recorded("w1-2cores")
    data = json.loads(sparksim("explain", log, "--json").stdout)
    first = data["advice"][0]
    after = json.loads(sparksim("replay", log, *first["change"].split(), "--json").stdout)
    assert data["simulated_makespan"] - after["makespan"] == pytest.approx(first["saves"])
    assert data["makespan"] == data["recorded_makespan"] == after["recorded"]["makespan"]


def test_a_question_gets_only_its_answer():
    done = sparksim("explain", "executor-lost-reduce", "--stage", "0", "--executor", "1")
    assert done.stdout.startswith("Stage 0.0 (events)")
    assert "\n\nExecutor 1 on host-1" in done.stdout
    assert "What would help" not in done.stdout
    answers = json.loads(sparksim("explain", "rides", "--task", "0", "--json").stdout)["why"]
    assert answers["task"][0].startswith("Task 0 is partition 0")


def test_a_question_about_nothing_is_bad_input():
    done = sparksim("explain", "rides", "--task", "99")
    assert (done.returncode, done.stdout) == (2, "")
    assert "no task 99" in done.stderr


def test_names_stay_text_and_lines_fit_the_screen(tmp_path):
    name = "\\e[2J\\e]0;x\\a[bold]\\n" + "長" * 90
    path = tmp_path / "hostile.yaml"
    path.write_text(
        f'name: "{name}"\ncluster: {{executors: [{{id: "{name}"}}]}}\nrdds: {{"{name}": {{partitions: 2}}}}\n'
        f'jobs: [{{name: "{name}", rdd: "{name}"}}]\nfaults: [{{fail_task: all, runs: all}}]\n',
        encoding="utf-8",
    )
    for question in (), ("--task", 0, "--stage", 0, "--job", 0):
        text = sparksim("explain", path, *question).stdout
        assert "\\x1b[2J" in text
        assert text.replace("\n", "").isprintable()
        assert max(len(line) + line.count("長") for line in text.splitlines()) <= 80


def test_a_stuck_run_is_explained_and_exits_1(tmp_path):
    path = tmp_path / "stuck.yaml"
    path.write_text(
        "cluster: {executors: 1}\nrdds: {a: {partitions: 1, time: 5}}\njobs: [{rdd: a}]\n"
        "faults: [{kill_executor: '1', at: 1}]\n"
    )
    done = sparksim("explain", path)
    assert done.returncode == 1
    assert "Job 0 (a) is stuck: no executor is left" in done.stdout
    assert "--executors 2" in done.stdout


@pytest.mark.parametrize("command", ["run", "explain"])
def test_html_is_written_with_advice_and_never_over_the_input(command, tmp_path):
    source, page = tmp_path / "mine.yaml", tmp_path / "page.html"
    source.write_text(text := sparksim("show", "one-executor").stdout)
    assert sparksim(command, source, "--html", page).returncode == 0
    assert "--conf spark.locality.wait=0s" in page.read_text(encoding="utf-8")
    assert sparksim(command, source, "--html", source).returncode == 2
    assert source.read_text() == text
