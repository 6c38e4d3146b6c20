"""Events that Spark's listener queue dropped are told, and rebuilt where the rest of the log allows."""

import pytest

from sparksim.eventlog.reader import read_log
from sparksim.eventlog.replay import replay_log
from tests.workbench.cli.process import sparksim
from tests.workbench.eventlog.samples import RECORDED, Log, write_events


def whole():
    """Three jobs of 2 s in a row. Job n has the stages 2n and 2n + 1, and stage n the tasks 2n and 2n + 1."""
    log = Log()
    for job in range(3):
        at, maps, reduces = 3000 * job, 2 * job, 2 * job + 1
        log.stage(maps, 2)
        log.stage(reduces, 2, parents=[maps])
        log.job(job, at, [maps, reduces])
        log.run(maps, at, [(0, "1", at, at + 1000), (1, "2", at, at + 1000)], writes=1)
        log.run(reduces, at + 1000, [(0, "1", at + 1000, at + 2000), (1, "2", at + 1000, at + 2000)])
        log.end(job, at + 2000)
    log.add("ApplicationEnd", {"Timestamp": log.events[-1]["Completion Time"]})
    for event in log.events:
        if event["Event"] == "SparkListenerTaskEnd":
            yield event | {"Event": "SparkListenerTaskStart"}
        yield event


def without(tmp_path, dropped):
    """An event is named by its kind and id, such as TaskEnd3, or by its subject alone, such as Task3."""

    def names(event):
        kind = event["Event"].removeprefix("SparkListener")
        ids = {
            "Task": event.get("Task Info", {}).get("Task ID"),
            "Stage": event.get("Stage Info", {}).get("Stage ID"),
            "Job": event.get("Job ID"),
            "Executor": event.get("Executor ID"),
        }
        return {f"{name}{ids[subject]}" for subject in ids if kind.startswith(subject) for name in (kind, subject)}

    return write_events(tmp_path / "log", [event for event in whole() if names(event).isdisjoint(dropped.split())])


@pytest.mark.parametrize(
    ("dropped", "told"),
    [
        ("Task4", "those of 1 of 12 tasks"),
        ("Task11", "those of 1 of 12 tasks"),
        ("TaskEnd4 TaskEnd7", "the ends of 2 of 12 tasks"),
        ("TaskStart4", "the starts of 1 of 12 tasks"),
        ("StageSubmitted2", "the start of stage 2"),
        ("StageCompleted2", "the end of stage 2"),
        ("JobStart1", "the start of job 1"),
        ("JobEnd1", "the end of job 1"),
        ("JobEnd2", "the end of job 2"),
        ("Job1", "the start of job 1; the end of job 1"),
        ("JobStart1 StageSubmitted2", "the start of stage 2; the start of job 1"),
        ("StageCompleted3 JobEnd1", "the end of stage 3; the end of job 1"),
        ("StageCompleted5 Task11", "those of 1 of 12 tasks; the end of stage 5"),
        ("ExecutorAdded2", "the arrival of executor 2"),
    ],
)
def test_what_is_missing_is_told_and_the_replay_is_that_of_the_whole_log(tmp_path, dropped, told):
    replay = replay_log(without(tmp_path, dropped))
    (note,) = replay.notes
    assert f"dropped from the log: {told}." in note
    jobs = [(job.name, job.status, job.submitted, job.finished) for job in replay.replayed.jobs]
    assert jobs == [(f"job-{job}", "succeeded", 3 * job, 3 * job + 2) for job in range(3)]
    assert (len(replay.replayed.tasks), replay.error) == (12, 0)


@pytest.mark.parametrize(
    ("dropped", "told"),
    [
        ("Stage2 Task4 Task5", "those of 2 of 12 tasks; all of stage 2"),
        ("Stage5 Task10 Task11", "those of 2 of 12 tasks; all of stage 5"),
        (
            "Job1 Stage2 Stage3 Task4 Task5 Task6 Task7",
            "those of 4 of 12 tasks; all of the job or jobs just before job 2",
        ),
    ],
)
def test_a_whole_stage_or_job_is_missed(tmp_path, dropped, told):
    assert f"dropped from the log: {told}." in replay_log(without(tmp_path, dropped)).notes[0]


def test_no_whole_log_is_said_to_lack_events():
    assert [note for path in RECORDED.glob("*.zstd") for note in read_log(path).notes] == []


@pytest.mark.parametrize("command", ["replay", "import", "explain", "sweep --vary executors=1"])
def test_every_command_says_so(tmp_path, command):
    done = sparksim(*command.split(), without(tmp_path, "Task4"))
    assert "1 of 12 tasks" in done.stderr
    assert "spark.scheduler.listenerbus.eventqueue.capacity" in done.stderr
