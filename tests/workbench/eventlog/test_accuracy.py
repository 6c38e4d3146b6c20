"""Replays against what real Spark did."""

from statistics import fmean, median

import pytest

from benchmarks.replay_accuracy import SETTINGS, logs_in, setting_errors, size_errors
from sparksim.eventlog.replay import replay_log
from tests.workbench.eventlog.samples import PUBLIC, RECORDED, needs_public

# Jobs, launches and makespan, as counted when the logs were recorded.
RECORDED_FACTS = {
    "barrier": (3, 18, 7.887),
    "concurrent-fair": (5, 84, 13.753),
    "concurrent-fifo": (5, 84, 13.695),
    "diamond-skipped": (3, 28, 5.484),
    "dynamic-allocation": (3, 52, 22.243),
    "exclude-on-failure": (3, 40, 7.334),
    "executor-lost-map": (2, 40, 9.430),
    "executor-lost-reduce": (2, 54, 11.449),
    "job-cancelled": (3, 20, 4.339),
    "lesson": (2, 14, 2.362),
    "lesson-aqe": (3, 12, 2.330),
    "locality-wait-0s": (8, 64, 7.849),
    "locality-wait-3s": (8, 64, 10.732),
    "speculation": (2, 31, 7.231),
    "task-cpus-2": (2, 26, 5.630),
    "task-fails-always": (2, 23, 4.762),
    "task-fails-once": (2, 21, 4.160),
    "w1-2cores": (2, 58, 31.902),
    "w1-4cores": (2, 58, 20.129),
    "w1-4cores-repeat": (2, 58, 20.344),
    "w1-8cores": (2, 58, 17.191),
    "w1-8cores-repeat": (2, 58, 17.397),
    "w2-2cores": (2, 73, 30.071),
    "w2-4cores": (2, 73, 16.373),
    "w2-8cores": (2, 73, 9.840),
    "w2-8cores-repeat": (2, 73, 9.726),
    "w3-2cores": (5, 75, 31.497),
    "w3-4cores": (5, 75, 19.135),
    "w3-4cores-repeat": (5, 75, 19.328),
    "w3-8cores": (5, 75, 14.854),
    "wordcount-take": (4, 19, 4.399),
}
# Executors, jobs, stages, launches and makespan.
PUBLIC_FACTS = {
    "databricks-9.1-rollover.zip": (8, 72, 72, 8247, 6215.860),
    "dataproc-3.5-aqe-q72.zstd": (8, 49, 49, 13504, 99.309),
    "emr-3.0-879-jobs.zip": (32, 879, 1539, 9074, 3894.685),
    "emr-3.3-dynalloc-attempt1.zstd": (10, 5, 5, 107, 35.410),
    "eventlog_v2_spark-cc4d115f011443d787f03a71a476a745": (4, 6, 6, 73, 470.196),
    "local-3.1-streaming.zstd": (1, 8, 16, 24, 4.571),
    "local-3.1-truncated.zstd": (1, 2, 3, 24, 0.817),
    "local-4.1-failed-job.zstd": (1, 23, 23, 52, 9.963),
    "yarn-1.6-dynalloc-locality.zstd": (58, 7, 12, 612, 2473.764),
    "yarn-1.x-speculation-no-header.zstd": (20, 1, 2, 209, 22.705),
    "yarn-2.3-blacklist.zstd": (5, 1, 2, 24, 3.103),
    "yarn-2.4-lda-cached.zstd": (3, 35, 46, 2435, 41.029),
    "yarn-3.1-executor-loss.zstd": (8, 80, 135, 8580, 16.995),
    "yarn-3.1-speculation.zstd": (10, 1, 1, 5, 64.221),
}


def decisions(result):
    outcomes = result.outcomes()
    return {
        "jobs": [(job.id, job.status, job.stages, job.skipped_stages) for job in result.jobs],
        "stages": sorted((stage.id, stage.attempt, stage.tasks, stage.status) for stage in result.stages),
        "outcomes": {**outcomes, "FetchFailed": bool(outcomes["FetchFailed"])},  # how many is a race in Spark
        "not local": result.localities()["ANY"],
    }


@pytest.mark.parametrize("path", logs_in(RECORDED), ids=lambda path: path.stem)
def test_a_recorded_log_replays_as_it_ran(path):
    replay = replay_log(path)
    recorded = replay.recorded
    assert (len(recorded.jobs), len(recorded.tasks), recorded.makespan) == RECORDED_FACTS[path.stem]
    assert decisions(replay.replayed) == decisions(recorded)
    assert abs(replay.error) < 0.03
    assert (replay.notes, replay.warning) == ([], None)


@needs_public
def test_other_peoples_logs_open_and_replay():
    errors = {}
    for name, facts in PUBLIC_FACTS.items():
        replay = replay_log(PUBLIC / name)
        run = replay.recorded
        stages = {stage.id for stage in run.stages}
        assert (len(run.executors), len(run.jobs), len(stages), len(run.tasks), run.makespan) == facts, name
        assert [job.id for job in replay.replayed.jobs] == [job.id for job in run.jobs if job.status != "stuck"], name
        errors[name] = abs(replay.error)
    assert median(errors.values()) < 0.03, errors
    assert max(errors.values()) < 0.10, errors


def test_a_run_on_one_cluster_size_predicts_the_others():
    errors = [abs(error) for error in size_errors().values()]
    assert len(errors) == 18
    assert fmean(errors) < 0.03
    assert max(errors) < 0.07


@pytest.mark.parametrize("case", SETTINGS, ids=lambda case: case[0])
def test_a_run_under_one_setting_predicts_the_other(case):
    assert max(map(abs, setting_errors(*case))) < (0.05 if "concurrent" in case[0] else 0.10)
