"""Commits (COM-1 to COM-4), results (EXE-5, TSM-10) and kills (EXE-2)."""

import pytest

from sparksim import messages as m
from sparksim.actors.commit_coordinator import OutputCommitCoordinator
from sparksim.actors.runtime.address import COMMIT_COORDINATOR
from tests.actors.bench import Bench, launch
from tests.actors.whole import Run


class Commits(Bench):
    """The coordinator alone, with stage 0 open. All is about its partition 0."""

    def __init__(self):
        super().__init__()
        OutputCommitCoordinator.start(self.env)
        self.post(m.StageStart(stage_id=0))

    def post(self, message):
        return self.tell(COMMIT_COORDINATOR, message)

    def ask(self, attempt, stage_attempt=0):
        who = {"attempt": attempt, "stage_attempt": stage_attempt}
        return self.post(m.AskPermissionToCommitOutput(task_id=0, stage_id=0, partition=0, **who))

    def end(self, attempt, reason):
        self.post(m.CompletionEvent(task=launch(attempt=attempt), reason=reason))


def test_only_the_first_request_is_granted_even_to_the_same_copy():
    commits = Commits()
    assert [commits.ask(0), commits.ask(1), commits.ask(0)] == [True, False, False]


@pytest.mark.parametrize(
    ("reason", "freed"),
    [(m.ExceptionFailure(), True), (m.TaskKilled(), True), (m.Success(), False), (m.TaskCommitDenied(), False)],
)
def test_a_committer_that_fails_frees_the_partition(reason, freed):
    commits = Commits()
    commits.ask(0)
    commits.end(0, reason)
    assert commits.ask(1) == freed


def test_a_copy_reported_as_failed_may_not_commit():
    commits = Commits()
    commits.end(0, m.ExecutorLostFailure(executor_id="A", caused_by_app=True))
    assert [commits.ask(0), commits.ask(0, stage_attempt=1)] == [False, True]


def test_a_grant_outlives_a_retry_of_the_stage_but_not_its_end():
    commits = Commits()
    commits.ask(0)
    commits.post(m.StageStart(stage_id=0))
    assert not commits.ask(0, stage_attempt=1)
    commits.post(m.StageEnd(stage_id=0))
    assert not commits.ask(0, stage_attempt=1)
    commits.post(m.StageStart(stage_id=0))
    assert commits.ask(0, stage_attempt=1)


RACE = """
    conf: {spark.speculation: true, spark.speculation.quantile: 0.5, spark.task.maxFailures: 1}
    cluster: {executors: 3}
    rdds: {a: {partitions: 2, time: [0s, 1s]}}
    jobs: [{rdd: a, commit: true, commit_time: 1s}]
    faults: [{slow_task: a, partition: 1, time: 4s}]
"""


def test_a_copy_that_asks_second_is_denied_and_that_is_no_failure():
    run = Run(RACE)
    # The original asks at 4s and ends at 5s. Its copy starts at 3.1s, and the next at the check that follows.
    assert run.column("launched", "finished", "outcome", partition=1) == [
        (0, 5, "Success"),
        (3.1, 4.1, "TaskCommitDenied"),
        (4.1, 5, "TaskKilled"),
    ]
    assert run.statuses == ["succeeded"]


def test_only_jobs_that_commit_ask():
    assert Run(RACE.replace(", commit: true, commit_time: 1s", "")).seen(m.CommitDecided) == []


def test_a_committer_lost_in_mid_commit_is_succeeded_by_its_retry():
    run = Run("""
        cluster: {executors: 2}
        rdds: {a: {partitions: 1, locations: host-1}}
        jobs: [{rdd: a, commit: true, commit_time: 2s}]
        faults: [{kill_executor: 1, at: 2s}]
    """)
    assert (run.seen(m.CommitDecided, "granted"), run.makespan) == ([(1, True), (3, True)], 5)


RESULTS = """
    cluster: {executors: 1}
    rdds: {maps: {partitions: 4, output: 1GB}, a: {shuffle: maps}}
    jobs: [{rdd: a, result_size: %s}]
"""


@pytest.mark.parametrize(
    ("size", "settings", "succeeded"),
    [
        ("256MB", [], 4),
        ("257MB", [], 3),
        ("1GB", ["driver.maxResultSize=0"], 4),
        ("1KB", ["driver.maxResultSize=2k"], 2),
    ],
)
def test_results_past_the_limit_abort_the_job_with_no_retry(size, settings, succeeded):
    run = Run(RESULTS % size, *settings)
    assert run.column("outcome", stage=1).count("Success") == succeeded
    assert set(run.column("attempt")) == {0}
    assert run.statuses == ["succeeded" if succeeded == 4 else "failed"]
    assert succeeded == 4 or "spark.driver.maxResultSize" in run.jobs[0].error


@pytest.mark.parametrize(("size", "outcomes"), [("1MB", ["Success"]), ("1025KB", ["TaskResultLost", "Success"])])
def test_a_large_result_is_lost_if_its_executor_is_gone_when_it_is_fetched(size, outcomes):
    run = Run(f"""
        cluster: {{executors: 2}}
        rdds: {{a: {{partitions: 1, locations: host-1}}}}
        jobs: [{{rdd: a, result_size: {size}}}]
        faults: [{{delay: results, at: 0.5s, by: 2s}}, {{silence_executor: 1, at: 2s}}]
    """)
    assert [outcome for outcome in run.column("outcome") if outcome != "ExecutorLostFailure"] == outcomes


@pytest.mark.parametrize(
    ("interrupt", "delay", "ends"), [("false", "3s", 5), ("true", "3s", 2), ("false", "1h", 10), ("false", "0", 2)]
)
def test_a_killed_task_holds_its_core_until_it_notices(interrupt, delay, ends):
    run = Run(f"""
        cluster: {{executors: 1, kill_delay: {delay}}}
        rdds: {{a: {{partitions: 1, time: 10s}}}}
        jobs: [{{rdd: a, cancel_after: 2s, interrupt_on_cancel: {interrupt}}}, {{rdd: a}}]
    """)
    assert (run.jobs[0].status, run.jobs[0].finished) == ("cancelled", 2)
    assert run.column("launched", "finished", "outcome") == [(0, ends, "TaskKilled"), (ends, ends + 10, "Success")]


def test_a_kill_that_arrives_after_the_task_has_finished_changes_nothing():
    run = Run("""
        cluster: {executors: 1, latency: 1s}
        rdds: {a: {partitions: 1, time: 2s}}
        jobs: [{rdd: a, cancel_after: 2.5s}]
    """)
    assert (run.statuses, run.column("finished", "outcome")) == (["cancelled"], [(4, "Success")])
