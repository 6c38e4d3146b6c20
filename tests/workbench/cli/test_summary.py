"""The default output fits an 80 by 24 screen, and says what matters."""

import pytest
from rich.cells import cell_len
from typer.testing import CliRunner

from sparksim.cli.main import app
from sparksim.cli.summary import summary
from sparksim.cli.table import height
from sparksim.scenario import build_scenario, dump_scenario, gallery, load_scenario
from sparksim.simulation import Simulation


def assert_fits(text):
    lines = text.splitlines()
    assert len(lines) < 24  # the prompt takes the last
    assert max(map(cell_len, lines)) <= 80


def test_rides():
    # Three tasks of 2s and then three of 1s, on four cores: two thirds of the time and then one, at 3/4 of the cores.
    lines = summary("rides", Simulation(load_scenario("rides")).run()).splitlines()
    assert lines[0] == "rides: 1 job succeeded; makespan 3s"
    assert lines[6].split() == ["0.0", "rides", "3", "succeeded", "2s", "█" * 16 + "·" * 8]
    assert lines[7].split() == ["1.0", "fares", "3", "succeeded", "1s", "·" * 16 + "█" * 8]
    assert lines[8].split() == ["busy", "cores", "▆" * 24]
    assert lines[-1] == "cores     75% busy, of 4 cores on 2 executors"


@pytest.mark.parametrize("name", gallery())
def test_the_gallery_fits(name):
    assert_fits(CliRunner().invoke(app, ["run", name]).output)


def troubled(word):
    """Sixty jobs with long names, and every kind of trouble that gets a line."""
    name = (word * 300).__add__
    rdds = {name("a"): {"partitions": 4, "time": "40d"}, name("b"): {"shuffle": name("a"), "time": "400d"}}
    jobs = [{"name": name(str(i)), "rdd": name("b"), "at": f"{i * 500}d"} for i in range(60)]
    jobs[20] |= {"cancel_after": 1}
    faults = [
        {"kill_executor": name("x"), "at": "100d"},
        {"fail_task": name("b"), "partition": 0, "runs": list(range(30, 40))},
        {"fail_fetch": name("b"), "runs": 3},
    ]
    cluster = {"executors": [{"id": name("x")}, {"cores": 8}]}
    return build_scenario({"name": name(""), "cluster": cluster, "rdds": rdds, "jobs": jobs, "faults": faults})


@pytest.mark.parametrize("word", ["w", "数", "two words ", "\x1b"])
def test_a_large_and_troubled_run_fits_with_its_misses(word, tmp_path):
    path = tmp_path / "my.yaml"
    path.write_text(dump_scenario(troubled(word).replace(expect={"tasks": 1, "makespan": 1})), encoding="utf-8")
    done = CliRunner().invoke(app, ["run", str(path)], catch_exceptions=False)
    assert done.exit_code == 1
    assert_fits(done.output)


def test_warnings_stay_on_the_screen(tmp_path):
    path = tmp_path / "my.yaml"
    path.write_text("cluster: {}\nrdds: {a: {partitions: 1}}\njobs: [{rdd: a, repeat: 50}]")
    done = CliRunner().invoke(app, ["run", str(path), "--conf", "spark.speculation.interval=3"])
    assert done.stderr.count("warning") == 2
    assert height(line or " " for line in done.output.splitlines()) == 22


def test_the_longest_stage_is_kept():
    rdds = {f"r{i}": {"partitions": 1, "time": 9 if i == 40 else 1} for i in range(100)}
    scenario = build_scenario(
        {"cluster": {}, "rdds": rdds, "jobs": [{"rdd": f"r{i}", "at": 10 * i} for i in range(100)]}
    )
    assert "\n40.0 " in summary("t", Simulation(scenario).run())


def test_the_rows_that_are_kept_are_those_that_went_wrong():
    rdds = {f"r{i}": {"partitions": 1} for i in range(100)}
    jobs = [{"rdd": name, "at": i * 10} for i, name in enumerate(rdds)]
    faults = [{"fail_task": "r57", "runs": "all"}]
    text = summary("t", Simulation(build_scenario({"cluster": {}, "rdds": rdds, "jobs": jobs, "faults": faults})).run())
    rows = [line.split()[:4] for line in text.splitlines()]
    assert "99 jobs succeeded, 1 failed" in text
    assert ["57", "r57", "failed", "570s"] in rows
    assert ["57.0", "r57", "1", "failed"] in rows
    assert "first at 571s: ExceptionFailure, stage 57.0, partition 0, executor 1" in text
    shown = sum(row[0].isdigit() for row in rows if row)
    assert f"and {100 - shown} more jobs" in text


@pytest.mark.parametrize(
    ("executors", "rdd", "said"),
    [
        (0, {"partitions": 1}, "1 job stuck"),
        (1, {"partitions": 0}, "0 launched"),
        (1, {"partitions": 1, "time": 0}, "0s"),
    ],
)
def test_a_run_in_which_no_time_passes(executors, rdd, said):
    scenario = build_scenario({"cluster": {"executors": executors}, "rdds": {"a": rdd}, "jobs": [{"rdd": "a"}]})
    assert said in summary("t", Simulation(scenario).run())
