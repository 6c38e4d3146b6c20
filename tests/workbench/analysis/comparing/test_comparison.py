"""Pairs of runs that differ in one known way."""

import pytest

import sparksim
from sparksim.scenario import build_scenario
from tests.workbench.eventlog.exports import export
from tests.workbench.eventlog.samples import PUBLIC, RECORDED, ROOT, START, Log, needs_public

SQL = ROOT / "tests/logs/sql"


def compared(old, new):
    comparison = sparksim.compare(old, new)
    assert sum(comparison.causes.values()) == pytest.approx(comparison.new.makespan - comparison.old.makespan, abs=1e-4)
    for stage in comparison.stages:
        assert sum(stage.causes.values()) == pytest.approx(stage.seconds, abs=1e-4)
    return comparison


def parts(comparison):
    return {cause: round(seconds, 2) for cause, seconds in comparison.causes.items() if round(seconds, 2)}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (SQL / "revenue-2x4", "revenue-data-2", "data"),
        (SQL / "revenue-2x4", "revenue-1x4", "slots"),
        (SQL / "revenue-2x4", "revenue-partitions-3", "partitions"),
        (SQL / "hot-key-split", "hot-key-unsplit", "skew"),
        (SQL / "ranking-partitions-16", "ranking-partitions-200", "partitions"),
        (RECORDED / "w2-8cores", "w2-2cores", "slots"),
        (RECORDED / "locality-wait-0s", "locality-wait-3s", "locality"),
    ],
)
def test_real_runs_differ_by_what_was_changed(old, new, cause):
    logs = old.with_suffix(".zstd"), old.with_name(f"{new}.zstd")
    there, back = compared(*logs), compared(*reversed(logs))
    assert (there.cause, back.cause) == (cause, cause)
    assert there.causes[cause] > 0.8 * there.seconds > 0
    assert back.causes == pytest.approx({name: -seconds for name, seconds in there.causes.items()}, abs=1e-4)
    assert all(stage.old and stage.new for stage in there.stages)


def test_stages_are_matched_though_adaptive_execution_gave_them_other_ids():
    join = compared(SQL / "revenue-2x4.zstd", SQL / "revenue-partitions-3.zstd").stages[0]
    assert (join.old.id, join.new.id, join.old.tasks, join.new.tasks) == (18, 16, 8, 3)


@needs_public
@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("wikipedia-45GB-32", "wikipedia-45GB-4", "slots"),
        ("sort-3.1GB-16", "sort-3.1GB-2", "slots"),  # its partitions went with its cores
        ("kmeans-200MB-8", "kmeans-3.1GB-8", "data"),
    ],
)
def test_other_peoples_runs(old, new, cause):
    assert compared(*(PUBLIC.parent / f"families/{name}.zstd" for name in (old, new))).cause == cause


def simulated(path, cores=8, faults=(), **changed):
    """Eight tasks of 10 s, and then four of 5 s."""
    rdds = {
        "read": {"partitions": 8, "time": "10s", "records": 1000} | changed,
        "total": {"shuffle": "read", "partitions": 4, "time": "5s"},
    }
    data = {"cluster": {"executors": 1, "cores": cores}, "rdds": rdds, "jobs": [{"rdd": "total"}], "faults": faults}
    export(build_scenario(data), path)
    return path


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, {}),
        ({"time": "30s"}, {"tasks": 20}),
        ({"time": "30s", "records": 3000}, {"data": 20}),
        ({"partitions": 24}, {"data": 20}),
        ({"cores": 4}, {"slots": 10}),
        ({"cores": 7}, {"slots": 10}),  # a second wave, of one task
        ({"cores": 64}, {}),
        ({"partitions": 2, "time": "40s", "records": 4000}, {"partitions": 30}),
        ({"time": "20s", "records": 2000, "cores": 4}, {"data": 15, "slots": 15}),
        ({"time": "40s", "records": 2000}, {"data": 15, "tasks": 15}),
        ({"faults": [{"slow_task": "read", "partition": 3, "time": "50s"}]}, {"tasks": 40}),
        ({"faults": [{"fail_task": "read", "partition": 3, "after": "9s"}]}, {"failures": 9}),
    ],
    ids=str,
)
def test_the_parts_are_what_arithmetic_gives(tmp_path, change, expected):
    assert parts(compared(simulated(tmp_path / "old"), simulated(tmp_path / "new", **change))) == expected


def program(folder, steps, first_id=0, error=None):
    """One job after another. A step is its call site, the driver's pause before it, and its one task's seconds."""
    log, now = Log(), 0
    for number, (site, pause, seconds) in enumerate(steps, first_id):
        start, now = now + 1000 * pause, now + 1000 * (pause + seconds)
        log.stage(number, 1)
        log.stages[number]["Stage Name"] = site
        log.job(number, start, [number])
        log.run(number, start, [(0, "1", start, now)])
        log.end(number, now, error if number - first_id == len(steps) - 1 else None)
    folder.mkdir()
    return log.save(folder)


STEPS = [("count at a.py:1", 0, 10), ("count at a.py:2", 0, 20), ("collect at a.py:3", 0, 30)]


@pytest.mark.parametrize(
    ("steps", "expected", "ids"),
    [
        ([*STEPS[:2], ("collect at a.py:3", 7, 30)], {"driver": 7}, {(0, 5), (1, 6), (2, 7)}),
        ([("count at a.py:9", 0, 4), *STEPS], {"stages": 4}, {(None, 5), (0, 6), (1, 7), (2, 8)}),
        (STEPS[1:], {"stages": -10}, {(0, None), (1, 5), (2, 6)}),
        (STEPS[::-1], {}, {(0, 7), (1, 6), (2, 5)}),
        (
            [("count at a.py:2", 0, 10), ("count at a.py:3", 0, 20), ("collect at a.py:4", 0, 35)],
            {"tasks": 5},
            {(0, 5), (1, 6), (2, 7)},
        ),
    ],
    ids=["a pause", "one comes", "one goes", "another order", "every line moved down"],
)
def test_a_program_that_changed(tmp_path, steps, expected, ids):
    comparison = compared(program(tmp_path / "old", STEPS), program(tmp_path / "new", steps, first_id=5))
    assert parts(comparison) == expected
    assert {(stage["old"], stage["new"]) for stage in comparison.to_dict()["stages"]} == ids


def test_jobs_that_no_longer_run_side_by_side(tmp_path):
    for name, after in (("old", []), ("new", ["one"])):
        rdds = {"a": {"partitions": 2, "time": "10s"}, "b": {"partitions": 2, "time": "10s"}}
        jobs = [{"name": "one", "rdd": "a"}, {"name": "two", "rdd": "b", "after": after}]
        export(build_scenario({"cluster": {"executors": 1, "cores": 4}, "rdds": rdds, "jobs": jobs}), tmp_path / name)
    assert parts(compared(tmp_path / "old", tmp_path / "new")) == {"overlap": 10}


@pytest.mark.parametrize(
    ("error", "words"),
    [("boom", "newly failed"), ("Job 1 cancelled because SparkContext was shut down", "got cancelled")],
)
def test_a_run_that_is_short_because_it_failed_does_not_pass(tmp_path, error, words):
    good, bad = program(tmp_path / "good", STEPS), program(tmp_path / "bad", STEPS[:2], error=error)
    comparison = compared(good, bad)
    assert parts(comparison) == {"failures": -30}
    assert comparison.regressions(max_slower=0.1) == [f"job 1 {words}"]
    assert compared(bad, bad).regressions(max_slower=0.1) == []


def test_a_log_that_is_still_being_written_does_not_pass():
    formats = ROOT / "tests/logs/formats"
    logs = formats / "app-20261231104529-0023.lz4", formats / "app-20261231104546-0026.zstd.inprogress"
    assert compared(*logs).seconds < 0
    assert compared(*logs).regressions(max_slower=0.1)


def test_unrelated_programs_are_warned_of():
    assert "different programs" in compared(SQL / "revenue-2x4.zstd", RECORDED / "w1-4cores.zstd").warnings[-1]


def test_executors_that_are_held_after_the_last_job_cost_too(tmp_path):
    for name, end in (("old", 10_000), ("new", 15_000)):
        log = Log()
        log.simple_job(0, 0, 10_000)
        log.add("ApplicationEnd", {"Timestamp": START + end})
        log.save(tmp_path).rename(tmp_path / name)
    found = compared(tmp_path / "old", tmp_path / "new").regressions(max_slower=0, max_cost=0.1)
    assert found == ["the cost rose by 50.0%, past the limit of 10%"]
