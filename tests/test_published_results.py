"""The examples that reproduce papers show each result's direction, on smaller runs."""

import math
import runpy
from pathlib import Path
from statistics import fmean

import pytest

import sparksim
from tests.actors.placement.samples import jobs_of

pytest.importorskip("matplotlib").use("agg")


FOLDER = Path(__file__).parents[1] / "examples/research"


@pytest.fixture(autouse=True)
def _neighbours_can_be_imported(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)


def example(name):
    return runpy.run_path(str(FOLDER / f"{name}.py"))


def test_each_example_is_under_60_lines():
    assert max(len(path.read_text(encoding="utf-8").splitlines()) for path in FOLDER.glob("*.py")) < 60


def test_a_short_wait_makes_small_jobs_local(tmp_path):
    names = example("delay_scheduling")
    none, short, long = (names["locality"](wait, seed=0, hosts=60, arrivals=20) for wait in (0, 1, 5))
    for size in (4, 12):
        name = f"{size} maps"
        # With k tasks left, the next free core's host has one of their blocks with these odds.
        assert none[name] == pytest.approx(fmean(1 - (1 - 3 / 60) ** k for k in range(1, size + 1)), abs=0.15)
        assert none[name] < short[name] < long[name]
        # A block's three hosts free a core 12 times in 15s.
        assert long[name] == pytest.approx(1 - math.exp(-5 * 12 / 15), abs=0.07)
    names["main"]([0, 5], [0], tmp_path / "plot.png", hosts=10, arrivals=6)
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_late_beats_sparks_speculation_which_beats_none():
    names = example("late")
    times = names["job_times"](names["CLUSTERS"]["with stragglers"], seed=0)
    assert times["LATE"] < times["Spark 3.5"] < times["Spark 4.3"] < times["None"]


def test_late_copies_the_task_with_most_left_first_to_fast_machines_and_within_its_cap():
    slowdowns = [1] * 8 + [1.2] * 4 + [10, 20, 30]
    scenario = {
        "check": True,
        "cluster": {
            "executors": [{"id": f"{slowdown}-{i}", "slowdown": slowdown} for i, slowdown in enumerate(slowdowns)]
        },
        "rdds": {"work": {"partitions": 15, "time": 100}},
        "jobs": [{"rdd": "work"}],
    }
    tasks = sparksim.run(scenario, placement=example("late")["Late"]()).tasks
    first_on = {task.partition: task.executor.partition("-")[0] for task in tasks[:15]}
    copies = [(first_on[task.partition], task.executor.partition("-")[0], task.launched) for task in tasks[15:]]
    assert [(slow, time) for slow, _, time in copies] == [("30", 100), ("20", 200), ("10", 300)]  # a cap of one
    assert {machine for _, machine, _ in copies} <= {"1", "1.2"}


def test_decimas_baselines_beat_fifo_unless_they_favour_large_jobs(tmp_path):
    size = {"jobs": 25, "executors": 20, "tasks_per_gigabyte": 0.2}
    means = example("decima_baselines")["main"](range(2), tmp_path / "plot.png", **size)
    assert max(means["SJF-CP"], means["fair"], means["weighted fair, alpha -1"]) < 0.9 * means["FIFO"]
    assert means["weighted fair, alpha 1"] > 1.2 * means["fair"]
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("alpha", "shares"), [(0, [4, 4]), (1, [2, 6]), (-1, [6, 2])])
def test_weighted_fair_shares_go_by_the_jobs_work(alpha, shares):
    scenario = jobs_of(executors=8, small=64, large=192)
    tasks = sparksim.run(scenario, placement=example("decima_baselines")["WeightedFair"](alpha)).tasks
    assert [sum(task.stage == stage and task.launched == 3 for task in tasks) for stage in (0, 1)] == shares


def small(executors=2, cores=2, partitions=6, time=100, faults=()):
    stage = {"partitions": partitions, "time": time}
    return {
        "check": True,
        "cluster": {"executors": executors, "cores": cores},
        "rdds": {"a": stage, "b": stage | {"shuffle": "a"}},
        "jobs": [{"rdd": "b"}, {"rdd": "a", "fresh": True, "at": 1}],
        "faults": list(faults),
    }


DEGENERATE = {
    "one executor": small(executors=1),
    "one core": small(executors=1, cores=1),
    "one task": small(partitions=1),
    "no task": small(partitions=0),
    "tasks that take no time": small(time=0),
    "a lost executor": small(faults=[{"kill_executor": 1, "at": 70}]),
    "tasks that never progress": small(executors=6, faults=[{"silence_executor": 1, "at": 0}]),
    "no executor left": small(executors=1, faults=[{"kill_executor": 1, "at": 70}]),
}


@pytest.mark.parametrize("name", DEGENERATE)
def test_the_policies_end_a_degenerate_scenario_as_spark_does(name):
    for policy in example("late")["Late"], *example("decima_baselines")["POLICIES"].values():
        jobs = sparksim.run(DEGENERATE[name], placement=policy).jobs
        assert {job.status for job in jobs} == {"stuck" if name == "no executor left" else "succeeded"}


@pytest.mark.parametrize("name", DEGENERATE)
def test_the_agent_plays_a_degenerate_scenario_to_its_end(name):
    gymnasium, names = pytest.importorskip("gymnasium"), example("agent")
    env = gymnasium.make("sparksim/Scheduling-v0", scenario=DEGENERATE[name])
    mean = names["mean_job_time"](env, [1] * 6, seed=0)
    assert (mean == 0) == (name in ("no task", "tasks that take no time"))


def test_a_briefly_learnt_agent_beats_fifo_and_fair_on_unseen_seeds():
    pytest.importorskip("gymnasium")
    times = example("agent")["main"](generations=2, population=8, unseen=range(1000, 1004), jobs=12)
    assert fmean(times["agent"]) < min(fmean(times["FIFO"]), fmean(times["FAIR"]))
