"""Spark 3.5's own scheduler classes. `make compare-3.5` installs them and runs this file; `make test` does neither."""

from collections import Counter
from dataclasses import replace
from itertools import count, islice

import pytest

from sparksim.policies.versions import RULES
from tests.oracle.compare import comparable, notices_change
from tests.oracle.defects import replay_defect
from tests.oracle.spark import Harness


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    with Harness(tmp_path_factory.mktemp("oracle"), "3.5").running() as play:
        yield play


@pytest.fixture(scope="module")
def cases():
    return list(islice(comparable(count(), Counter(), "3.5"), 1000))


@pytest.mark.parametrize(
    "rule", ["marks_rollbacks", "cancels_failed_stages", "killing_makes_zombies", "late_copy_moves_epoch"]
)
def test_the_comparison_fails_with_a_rule_of_spark_4(spark, cases, monkeypatch, rule):
    monkeypatch.setitem(RULES, "3.5", replace(RULES["3.5"], **{rule: True}))
    assert notices_change(spark, cases)


def events(transcript, *kinds):
    return [" ".join(words[2:]) for words in map(str.split, transcript) if words[1] == "event" and words[2] in kinds]


def test_spark_itself_takes_results_from_two_versions_of_indeterminate_output(spark):
    transcript = replay_defect(spark, "incomplete-rollback-3.5")
    # Task 2 read the first `a`. Its result is taken after `a` has begun again, and task 4 reads the second.
    assert events(transcript, "StageSubmitted", "TaskEnd", "JobEnd") == [
        "StageSubmitted 0.0 tasks=1 profile=0",
        "TaskEnd 0 Success counts=false",
        "StageSubmitted 1.0 tasks=2 profile=0",
        "TaskEnd 1 FetchFailed counts=false",
        "StageSubmitted 0.1 tasks=1 profile=0",
        "TaskEnd 2 Success counts=false",
        "TaskEnd 3 Success counts=false",
        "StageSubmitted 1.1 tasks=1 profile=0",
        "TaskEnd 4 Success counts=false",
        "JobEnd 0 true",
    ]


def test_spark_itself_aborts_if_a_result_comes_between_the_fetch_failure_and_the_rerun(spark):
    faults = [{"fail_fetch": "b", "partition": 0, "after": 0.9}]
    transcript = replay_defect(spark, "incomplete-rollback-3.5", faults=faults)
    assert "2100 event JobEnd 0 false" in transcript


def test_spark_itself_retries_a_denied_commit_for_ever_after_the_job_has_ended(spark):
    ends = events(replay_defect(spark, "endless-commit-denial-3.5"), "TaskEnd", "JobEnd")
    killed, *retries = (line.split()[2] for line in ends[ends.index("JobEnd 0 true") + 1 :])
    assert (killed, set(retries)) == ("TaskKilled", {"TaskCommitDenied"})
    assert len(retries) > 100  # far past spark.task.maxFailures, for as long as it is watched
