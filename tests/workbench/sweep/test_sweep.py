import csv
import io

import pytest

from sparksim.scenario import parse_scenario
from sparksim.support.errors import InputError
from sparksim.sweep.grid import parse_vary, sweep
from sparksim.sweep.results import Enough, Run, Sweep
from tests.dask_cluster import dask_address as dask_address

EIGHT_TASKS = parse_scenario("{cluster: {executors: 1}, rdds: {work: {partitions: 8, time: 9s}}, jobs: [{rdd: work}]}")
DRAWN = parse_scenario(
    "{cluster: {executors: 1}, rdds: {work: {partitions: 20, time: {exponential: {mean: 1s}}}}, jobs: [{rdd: work}]}"
)


def test_a_grid_gives_time_and_cost_in_order():
    result = sweep(EIGHT_TASKS, {"executors": [1, 3], "cores": [1, 4]}, workers=2)
    assert [(run.settings, run.makespan, run.core_seconds) for run in result.runs] == [
        ({"executors": 1, "cores": 1}, 72, 72),
        ({"executors": 1, "cores": 4}, 18, 72),
        ({"executors": 3, "cores": 1}, 27, 81),
        ({"executors": 3, "cores": 4}, 9, 108),
    ]
    assert [point.core_hours for point in result.points] == [0.02, 0.02, 0.0225, 0.03]


def test_any_value_that_may_be_misread_is_warned_of_once():
    said = []
    sweep(EIGHT_TASKS, {"cores": [1, 2], "spark.locality.wait": ["0", "3"]}, workers=1, notify=said.append)
    assert len(said) == 1
    assert "read as 3 ms" in said[0]


def test_seeds_give_the_spread():
    result = sweep(DRAWN.replace(seed=5), {}, seeds=3, workers=1)
    times = [run.makespan for run in result.runs]
    assert [run.seed for run in result.runs] == [5, 6, 7]
    assert len(set(times)) == 3
    assert result.points[0][1:4] == (pytest.approx(sum(times) / 3), min(times), max(times))


def test_it_finds_where_more_executors_stop_helping():
    result = sweep(EIGHT_TASKS, {"executors": [8, 4, 2, 1], "cores": [1, 4]}, workers=1)
    assert result.enough == [Enough({"cores": 1}, "executors", 8, True), Enough({"cores": 4}, "executors", 2, False)]


def test_a_run_that_is_short_because_its_job_failed_is_not_the_best():
    runs = [
        Run({"executors": 1}, 0, 1, 1, failed_jobs=1),
        Run({"executors": 2}, 0, 9, 18),
        Run({"executors": 3}, 0, 9, 27),
    ]
    assert Sweep(runs).enough == [Enough({}, "executors", 2, False)]


def test_a_combination_that_cannot_run_loses_no_other():
    runs = sweep(EIGHT_TASKS, {"spark.task.cpus": [2], "cores": [1, 2]}, workers=2).runs
    assert [run.makespan for run in runs] == [None, 72]
    assert "2 cores" in runs[0].error


def test_dask_and_local_processes_agree(dask_address):
    grid = {"executors": [1, 2, 5], "spark.speculation": [True, False]}
    assert sweep(DRAWN, grid, seeds=2, address=dask_address) == sweep(DRAWN, grid, seeds=2, workers=2)


def test_csv_has_a_row_for_each_run_and_no_formulas():
    runs = [Run({"executors": 2}, 0, 1.5, 3), Run({"executors": 3}, 0, None, None, error="=cmd|x, y")]
    assert list(csv.reader(io.StringIO(Sweep(runs).to_csv()))) == [
        ["executors", "seed", "makespan", "core_seconds", "failed_jobs", "error", "at_least"],
        ["2", "0", "1.5", "3", "0", "", "False"],
        ["3", "0", "", "", "0", "'=cmd|x, y", "False"],
    ]


def test_values_are_read_as_people_type_them():
    assert parse_vary([" executors = 2, 4,", "executors=8"]) == {"executors": ["2", "4", "8"]}


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        (["executors"], "write KEY=A,B,C"),
        (["executors=2,many"], "'many' is not a whole number"),
        (["workers=2"], "must be executors, cores, data"),
        (["locality.wait=0s"], "did you mean 'spark.locality.wait'"),
        (["spark.locality.wait=0s,soon"], "--vary spark.locality.wait: 'soon' is not valid"),
        (["spark.executor.memory=1g,2g"], "--vary spark.executor.memory"),
        ([f"{key}={','.join(map(str, range(1, 400)))}" for key in ("executors", "cores")], "limit of 100,000 runs"),
    ],
)
def test_a_bad_grid_is_refused_before_anything_runs(pairs, message):
    with pytest.raises(InputError, match=message):
        sweep(EIGHT_TASKS, parse_vary(pairs))
