"""Logs from before Spark 1.4, and logs that lost events."""

import pytest

from sparksim.eventlog.replay import replay_log
from tests.workbench.eventlog.samples import START, Log, events_of, recorded, write_events


def without(value, keys):
    if isinstance(value, dict):
        return {key: without(each, keys) for key, each in value.items() if key not in keys}
    return [without(each, keys) for each in value] if isinstance(value, list) else value


def as_in_1_2(events):
    kept = [event for event in events if not event["Event"].endswith(("LogStart", "ExecutorAdded"))]
    for event in kept:
        if "Job ID" in event:
            event.pop("Submission Time", None)
            event.pop("Completion Time", None)
    return without(kept, {"Parent IDs", "Partition ID"})


@pytest.mark.parametrize("name", ["w1-4cores", "w3-4cores", "diamond-skipped", "locality-wait-0s"])
def test_a_log_in_the_shape_of_1_2_replays_as_its_modern_self(tmp_path, name):
    modern = replay_log(recorded(name)).recorded
    old = replay_log(write_events(tmp_path / "log", as_in_1_2(events_of(name))))
    assert old.recorded.makespan == pytest.approx(modern.makespan, abs=0.05)
    assert old.replayed.makespan == pytest.approx(modern.makespan, rel=0.03)
    assert len(old.replayed.tasks) == len(modern.tasks)
    assert {each[:3] for each in old.recorded.executors} == {each[:3] for each in modern.executors}


def test_before_1_2_the_last_stage_has_the_lowest_id(tmp_path):
    log = Log({"spark.master": "local[2]"}, executors=0)
    log.stage(1, 2)
    log.stage(0, 1)
    log.job(0, 0, [0, 1])
    del log.events[-1]["Stage Infos"]
    log.run(1, 9000, [(0, "localhost", 9000, 10_000), (1, "localhost", 9000, 11_000)], writes=0)
    log.run(0, 11_000, [(0, "localhost", 11_000, 12_000)])
    log.end(0, 12_000)
    replay = replay_log(write_events(tmp_path / "log", as_in_1_2(log.events)))
    assert (replay.recorded.makespan, replay.replayed.makespan, len(replay.replayed.tasks)) == (3, 3, 3)
    assert replay.scenario.cluster.master == "local[2]"


def test_a_job_whose_end_was_dropped_ends_with_its_last_stage(tmp_path):
    log = Log()
    log.simple_job(0, at=0, until=1000)
    log.events.pop()
    log.simple_job(1, at=5000, until=6000)
    replay = replay_log(log.save(tmp_path))
    assert [(job.status, job.finished) for job in replay.recorded.jobs] == [("succeeded", 1), ("succeeded", 6)]
    assert (replay.error, replay.scenario.jobs[1].after) == (0, ("job-0",))


def test_an_unannounced_executor_joins_with_its_block_manager(tmp_path):
    log = Log(executors=0)
    log.add("BlockManagerAdded", {"Block Manager ID": {"Executor ID": "7"}, "Timestamp": START + 2000})
    log.stage(0, 4)
    log.job(0, 0, [0])
    log.run(0, 0, [(0, "7", 5000, 6000), (1, "7", 5000, 6000), (2, "7", 5999, 7000), (3, "8", 5500, 6000)])
    log.end(0, 7000)
    executors = replay_log(log.save(tmp_path)).replayed.executors
    assert [(each.id, each.cores, each.added) for each in executors] == [("7", 2, 2), ("8", 1, 5.5)]


def test_a_log_with_no_version_is_dated_by_its_events(tmp_path):
    headless = replay_log(write_events(tmp_path / "log", events_of("locality-wait-3s")[1:]))
    assert "taken to be 3.x" in headless.guesses[0]
    assert abs(headless.error) < 0.03


def test_a_log_with_no_environment_says_that_it_has_no_settings(tmp_path):
    events = [event for event in events_of("lesson") if "Spark Properties" not in event]
    assert "does not list its settings" in replay_log(write_events(tmp_path / "log", events)).guesses[0]


def test_a_launch_logged_after_its_stage_was_forgotten_is_no_damage(tmp_path):
    events = events_of("task-fails-always")
    [event for event in events if event["Event"] == "SparkListenerTaskStart"][-1]["Stage Attempt ID"] = -1
    replay = replay_log(write_events(tmp_path / "log", events))
    assert (replay.notes, replay.recorded) == ([], replay_log(recorded("task-fails-always")).recorded)


def test_an_unfinished_job_dated_after_its_own_tasks_has_no_negative_makespan(tmp_path):
    log = Log()
    log.stage(0, 2)
    log.job(0, 5000, [0])
    log.run(0, 0, [(0, "1", 0, 1000)])
    assert replay_log(log.save(tmp_path)).recorded.makespan == 0
