"""Ranges against real reruns, and the same prediction from every command."""

import csv
import json
from statistics import median

import pytest

import sparksim
from benchmarks.predictions import SQL, judge, sql_pairs
from sparksim.support.errors import InputError
from sparksim.support.wording import in_one_unit, span_of
from tests.workbench.cli.process import invoke
from tests.workbench.eventlog.samples import RECORDED, recorded

QUERY = SQL / "revenue-2x4.zstd"
FIGURES = ("job_time", "low", "high", "widest")


def printed(*arguments):
    done = invoke(*arguments)
    assert done.exit_code == 0, done.output
    return done.stdout


def answer(*arguments):
    return json.loads(printed(*arguments, "--json"))


def test_ranges_hold_what_spark_did_and_are_narrow():
    verdicts = [judge(pair) for pair in sql_pairs() if pair.log == QUERY]
    assert len(verdicts) == 5
    assert [each for each in verdicts if not each.holds] == []
    assert median(each.ratio for each in verdicts) < 1.6


def test_every_command_gives_the_same_range(tmp_path):
    file, page, table = tmp_path / "imported.yaml", tmp_path / "page.html", tmp_path / "runs.csv"
    log, change = recorded("w2-4cores"), ("--executors", 1)
    printed("import", log, "-o", file)
    found = sparksim.predict(log, executors=1)
    assert found == sparksim.predict(file, executors=1) == sparksim.explain(log, executors=1, advice=False).prediction
    assert found.low < found.job_time < found.high
    words, figures = span_of(found.low, found.high), {name: getattr(found, name) for name in FIGURES}

    for command in ("replay", log), ("run", file), ("explain", log, "--no-advice"), ("explain", file, "--no-advice"):
        text = " ".join(printed(*command, *change, "--html", page).split())
        assert str(found) in text
        assert "error" not in text
        assert words in page.read_text()
        assert answer(*command, *change)["prediction"] == found.to_dict()
        assert "prediction" not in answer(*command)

    for source, options in (log, ("--vary", "executors=1")), (file, (*change, "--vary", "data=1")):
        sweep = ("sweep", source, *options, "--workers", 1)
        assert words in printed(*sweep, "--html", page, "--csv", table)
        assert " to ".join(map(in_one_unit([found.high]), (found.low, found.high))) in page.read_text()
        [row], data = csv.DictReader(table.read_text().splitlines()), answer(*sweep)
        assert {name: row[name] for name in FIGURES} == {name: str(value) for name, value in figures.items()}
        assert figures.items() <= data["runs"][0].items()
        assert figures.items() <= data["points"][0].items()


def test_pools_is_a_keyword_as_it_is_an_option():
    log, pools = recorded("concurrent-fifo"), RECORDED / "fair-pools.xml"
    found = sparksim.predict(log, pools=pools)
    assert found.to_dict() == answer("replay", log, "--pools", pools)["prediction"]
    assert found != sparksim.predict(log)


@pytest.mark.parametrize("setting", ["spark.executor.memory=8g", "spark.sql.adaptive.enabled=false"])
def test_what_cannot_be_predicted_is_refused(tmp_path, setting):
    log, file = recorded("lesson"), tmp_path / "imported.yaml"
    printed("import", log, "-o", file)
    for command in ("replay", log), ("run", file):
        with pytest.raises(InputError, match="cannot predict"):
            printed(*command, "--conf", setting)


CHANGES = [
    (QUERY, "--executors 3"),
    (QUERY, "--cores 2"),
    (QUERY, "--data 2.5"),
    (QUERY, "--conf spark.sql.files.maxPartitionBytes=1m"),
    (QUERY, "--conf spark.default.parallelism=20"),
    (SQL / "revenue-partitions-3.zstd", "--conf spark.sql.shuffle.partitions=12"),
    (SQL / "hot-key-unsplit.zstd", "--conf spark.sql.adaptive.skewJoin.enabled=true"),
    (recorded("w1-4cores"), "--partitions stage-2=7 --even stage-1"),
    (
        recorded("w1-4cores"),
        "--conf spark.dynamicAllocation.enabled=true --conf spark.dynamicAllocation.maxExecutors=3",
    ),
    (recorded("dynamic-allocation"), "--executors 2"),
    (recorded("dynamic-allocation"), "--conf spark.dynamicAllocation.maxExecutors=1"),
    (recorded("locality-wait-3s"), "--executors 3 --seed 4"),
    (recorded("speculation"), "--conf spark.speculation=false"),
    (recorded("executor-lost-map"), "--executors 4 --cores 1 --data 2"),
]
FOR_LOGS_ONLY = [
    (recorded("concurrent-fifo"), ("--pools", RECORDED / "fair-pools.xml")),
    (recorded("w1-4cores"), ("--fault", "{kill_host: 127.0.0.2, at: 3s, since_job: job-1}")),
    (recorded("w1-2cores"), ("--calibrate", recorded("w1-8cores"), "--executors", 2)),
]


@pytest.mark.parametrize(("log", "options"), CHANGES + FOR_LOGS_ONLY, ids=lambda it: getattr(it, "stem", None))
def test_import_and_run_give_replays_answer(tmp_path, log, options):
    file, also_for_run = tmp_path / "imported.yaml", isinstance(options, str)
    options = options.split() if also_for_run else options
    replayed = answer("replay", log, *options)
    assert replayed["tasks"] != replayed["replayed"]["tasks"]
    printed("import", log, *options, "-o", file)
    imported = answer("run", file)
    assert imported["tasks"] == replayed["tasks"]
    ours, theirs = ({name: each["prediction"][name] for name in FIGURES} for each in (imported, replayed))
    assert ours == pytest.approx(theirs)
    if also_for_run:
        printed("import", log, "-o", file)
        later = answer("run", file, *options)
        assert (later["tasks"], later["prediction"]) == (replayed["tasks"], replayed["prediction"])


def test_a_later_change_keeps_the_doubts_of_those_made_on_import(tmp_path):
    file = tmp_path / "imported.yaml"
    printed("import", QUERY, "--executors", 8, "-o", file)
    assert sparksim.predict(file, data=1).high == pytest.approx(sparksim.predict(QUERY, executors=8).high)


def test_a_prediction_says_when_its_time_is_that_of_a_failure():
    # The barrier stage has four tasks, and one executor has two cores.
    assert "with 1 job failing" in str(sparksim.predict(recorded("barrier"), executors=1))
    assert "failing" not in str(sparksim.predict(recorded("barrier"), executors=3))
