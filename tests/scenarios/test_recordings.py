"""Programs that were run on Spark 4.3, written as scenarios and held against their event logs.

Each scenario has the program's own sleeps. Its 15ms of latency stands for what a task costs beyond them.
"""

from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from sparksim.eventlog.reader import read_log
from sparksim.scenario import load_scenario
from sparksim.simulation import Simulation

HERE = Path(__file__).parent
LOGS = HERE.parent / "logs" / "recorded"
CASES = sorted(path.stem for path in LOGS.glob("*.zstd") if path.stem[:2] not in ("w1", "w2", "w3"))
each_case = pytest.mark.parametrize("name", CASES)
# Their time is mostly the first use of Spark SQL or of Hadoop's input format, and not sleep.
UNTIMED = {"lesson", "lesson-aqe", "wordcount-take"}


@cache
def spark(name):
    log = read_log(LOGS / f"{name}.zstd")
    return without_warm_up(log) if name == "lesson-aqe" else log


def without_warm_up(log):
    """As if job 0, with its stages 0 and 1, had not run."""
    jobs = [replace(job, id=job.id - 1, stages=[id_ - 2 for id_ in job.stages]) for job in log.jobs.values()]
    return replace(
        log,
        jobs={job.id: job for job in jobs if job.id >= 0},
        stages={id_ - 2: replace(stage, id=id_ - 2) for id_, stage in log.stages.items() if id_ >= 2},
        tasks={id_: replace(task, stage=task.stage - 2) for id_, task in log.tasks.items() if task.stage >= 2},
    )


@cache
def runs(name):
    """Spark shuffles its offers, so what is compared must hold for any order."""
    scenario = load_scenario(HERE / "recorded" / f"{name}.yaml")
    return [Simulation(scenario.replace(seed=seed)).run() for seed in range(3)]


def raceless(tasks, feature):
    """Counts per stage attempt. How many tasks meet a fetch failure is a race, so those count once."""
    counts = Counter((task.stage, task.stage_attempt, feature(task)) for task in tasks if task.outcome != "FetchFailed")
    return counts, {(task.stage, task.stage_attempt) for task in tasks if task.outcome == "FetchFailed"}


def test_every_behaviour_recording_is_here():
    assert len(CASES) == 18


@each_case
def test_jobs_end_alike_and_list_the_same_stages(name):
    log = spark(name)
    wanted = [
        (job.id, job.status, list(job.stages), [id_ for id_ in job.stages if not log.stages[id_].attempts])
        for job in log.jobs.values()
    ]
    for result in runs(name):
        for job, (id_, status, stages, never_ran) in zip(result.jobs, wanted, strict=True):
            assert (job.id, job.status, job.stages) == (id_, status, stages)
            assert status != "succeeded" or job.skipped_stages == never_ran


@each_case
def test_stage_attempts(name):
    attempts = [(stage.id, attempt) for stage in spark(name).stages.values() for attempt in stage.attempts.values()]
    attempts.sort(key=lambda pair: (pair[1].submitted, pair[0]))
    wanted = [(id_, attempt.number, attempt.task_count, attempt.failed) for id_, attempt in attempts]
    for result in runs(name):
        assert [(s.id, s.attempt, s.tasks, s.status == "failed") for s in result.stages] == wanted


@each_case
@pytest.mark.parametrize("feature", ["outcome", "locality", "speculative"])
def test_tasks_of_each_stage_attempt(name, feature):
    wanted = raceless(spark(name).tasks.values(), lambda task: getattr(task, feature))
    for result in runs(name):
        assert raceless(result.tasks, lambda task: getattr(task, feature)) == wanted


@each_case
def test_executors_added_and_removed(name):
    executors = spark(name).executors.values()
    for result in runs(name):
        assert {(e.id, e.cores) for e in result.executors} == {(e.id, e.cores) for e in executors}
        assert sum(e.removed is not None for e in result.executors) == sum(e.removed is not None for e in executors)


@pytest.mark.parametrize("name", sorted(set(CASES) - UNTIMED))
def test_jobs_after_the_warm_up_take_about_as_long(name):
    wanted = [(job.finished - job.submitted) / 1000 for job in spark(name).jobs.values()]
    for result in runs(name):
        got = [job.finished - job.submitted for job in result.jobs]
        assert got[1:] == pytest.approx(wanted[1:], rel=0.1, abs=0.15)


@pytest.mark.parametrize("name", ["task-fails-once", "task-fails-always", "speculation", "job-cancelled"])
def test_tasks_and_retries_launch_in_sparks_order(name):
    def order(tasks):
        return [(task.stage, task.partition, task.attempt, task.outcome) for task in tasks]

    for result in runs(name):
        assert order(result.tasks) == order(spark(name).tasks.values())


def test_the_two_finished_map_tasks_of_the_lost_executor_run_again():
    def reruns(tasks):
        succeeded = [task for task in tasks if task.stage == 2 and task.outcome == "Success"]
        counts = Counter(task.partition for task in succeeded)
        return [counts[task.partition] for task in succeeded if task.executor == "1"]

    assert reruns(spark("executor-lost-map").tasks.values()) == [2, 2]
    for result in runs("executor-lost-map"):
        assert reruns(result.tasks) == [2, 2]
        assert result.outcomes()["Resubmitted"] == 2


@pytest.mark.parametrize(
    ("name", "stage"), [("executor-lost-map", 3), ("executor-lost-reduce", 3), ("exclude-on-failure", 3)]
)
def test_the_last_stage_keeps_off_the_same_executors(name, stage):
    def used(tasks):
        return {task.executor for task in tasks if task.stage == stage}

    for result in runs(name):
        assert used(result.tasks) == used(spark(name).tasks.values())


def test_dynamic_allocation_releases_the_same_executors_as_late():
    def idle_before_removal(tasks, executors, unit):
        last = {task.executor: task.finished for task in sorted(tasks, key=lambda task: task.finished)}
        return sorted((e.removed - last[e.id]) / unit for e in executors if e.removed is not None)

    log = spark("dynamic-allocation")
    wanted = idle_before_removal(log.tasks.values(), log.executors.values(), 1000)
    for result in runs("dynamic-allocation"):
        assert idle_before_removal(result.tasks, result.executors, 1) == pytest.approx(wanted, abs=0.2)
