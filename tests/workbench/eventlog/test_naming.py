import pytest

from sparksim import explain
from sparksim.eventlog.call_sites import call_site, telling
from sparksim.eventlog.operators import operator_word
from sparksim.eventlog.reader import read_log
from tests.workbench.eventlog.planted import SECRET, planted
from tests.workbench.eventlog.samples import ROOT

HOT_KEY = ROOT / "tests/logs/sql/hot-key-unsplit.zstd"
STACK = "org.apache.spark.sql.Dataset.{}(Dataset.scala:9)\ncom.shop.App$.main({})\nmore"


@pytest.mark.parametrize(
    ("short", "long", "shown"),
    [
        ("collect at /home/me/my jobs/app.py:7", "", "collect at app.py:7"),
        (r"collect at C:\me\app.py:7", "", "collect at app.py:7"),
        ("count at <command-123>:4", None, "count at <command-123>:4"),
        ("pivot at <console>:32", STACK.format("pivot", "<console>:32"), "pivot at <console>:32"),
        ("my own words", STACK.format("count", "App.scala:3"), "count at App.scala:3"),
        ("hunter2 at App.scala:3", STACK.format("count", "App.scala:3"), "count at App.scala:3"),
        ("hunter2 at App.scala:3", "", None),
        ("load at db.internal:5432", "", None),
        ("csv at NativeMethodAccessorImpl.java:0", "", "csv()"),
        ("run at FutureTask.java:266", STACK.format("run", "FutureTask.java:266"), None),
    ],
)
def test_only_a_true_call_site_is_shown(short, long, shown):
    assert telling(call_site(short, long)) == shown


@pytest.mark.parametrize(
    ("name", "word"),
    [
        ("Scan parquet db.orders", "scan"),
        ("Scan ExistingRDD", ""),
        ("SortMergeJoin(skew=true)", "sort-merge join"),
        ("SortAggregate", "aggregate"),
        ("Window", "window"),
        ("Execute InsertIntoHiveTable", "write"),
        ("my secret step", ""),
    ],
)
def test_operators_have_plain_words(name, word):
    assert operator_word(name) == word


def test_a_stage_that_adaptive_execution_submitted_has_its_querys_call_site():
    log = read_log(HOT_KEY)
    assert "CompletableFuture" in log.stages[18].call_site
    assert str(log.names.stage("stage-18")) == "collect at Sql.scala:79: sort-merge join, aggregate, sort"
    assert log.names.stage("stage-15").operators == ("scan",)


def test_free_text_is_not_even_kept_unless_it_is_asked_for(tmp_path):
    assert SECRET not in repr(read_log(planted(tmp_path / "log")).names)
    scan = read_log(HOT_KEY, names=True).names.stage("stage-15")
    assert (scan.description, scan.tables) == ("hot-key", ("file:/opt/app/data/1/orders",))


def test_jobs_are_grouped_by_their_query():
    explanation = explain(HOT_KEY, advice=False)
    query = explanation.queries[0]
    assert (query.id, query.jobs, query.known_as.call_site) == (2, [8, 9, 10, 11], "collect at Sql.scala:79")
    assert round(query.end - query.start) == 94
    assert 18 in query.stages
    assert explanation.why.job(10)[0].startswith("Job 10 (query 2, collect at Sql.scala:79)")
