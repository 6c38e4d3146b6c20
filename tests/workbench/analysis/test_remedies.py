"""Each symptom gets its remedy, and no setting is forgotten."""

import json
from pathlib import Path

import pytest

import sparksim
from sparksim import explain
from sparksim.analysis.candidates import Evidence
from sparksim.analysis.remedies import LEFT_OUT, REMEDIES, candidates
from sparksim.eventlog.whatif import what_if
from sparksim.policies import settings
from sparksim.scenario import load_scenario
from tests.workbench.analysis.runs import options, scenario
from tests.workbench.cli.process import sparksim as run_sparksim
from tests.workbench.eventlog.samples import PUBLIC, ROOT, needs_public, write_events

CASES, SQL = Path(__file__).parent / "cases", ROOT / "tests/logs/sql"


def proposed(source, release=None, **changes):
    run = explain(source, advice=False, **changes).simulated
    return list(candidates(Evidence(run.history, run.breakdown), release))


def first_advice(source):
    """It also checks that the printed options give what is claimed."""
    explanation = explain(source)
    first, subject = explanation.advice.kept[0], explanation.subject
    change = what_if if subject.is_log else sparksim.scenario.override
    after = sparksim.run(change(subject.source, **options(first.change)))
    assert (after.makespan, after.core_seconds) == (first.after.makespan, first.after.core_seconds)
    return first


def test_every_setting_has_a_symptom_or_a_reason_to_be_left_out():
    listed = [each.key for remedy in REMEDIES for each in remedy.settings]
    listed += [each.key for group in LEFT_OUT.values() for each in group]
    assert sorted(listed) == sorted(settings.SETTINGS)


def ailing():
    """Runs that between them show every symptom, with settings that leave each remedy something to change."""

    def given(source, **conf):
        source = load_scenario(source) if isinstance(source, str | Path) else source
        return source.replace(conf=source.conf | {getattr(settings, key).key: text for key, text in conf.items()})

    def sums(tasks, conf=None, overhead=0, **cut):
        reader = {"shuffle": "rows", "partitions": tasks, "time": 1, "overhead": overhead, "cut": cut}
        rdds = {"rows": {"partitions": 4, "time": 0, "output": "1m"}, "sums": reader}
        return given(scenario(rdds, executors=4), **conf or {})

    yield from ("gpu-idle-cores", "remote-shuffle", "executor-lost-reduce", "spot-losses", "concurrent-fifo")
    yield from ("barrier-never-starts", "idle-executors", CASES / "lone-task.yaml", SQL / "hot-key-unsplit.zstd")
    waits = dict.fromkeys(("LOCALITY_WAIT_PROCESS", "LOCALITY_WAIT_NODE", "LOCALITY_WAIT_RACK"), "2s")
    blocks = {"blocks": {"partitions": 4, "time": 5, "locations": "host-1", "remote_read": 1}}
    yield given(scenario(blocks, executors=2), LEGACY_LOCALITY_RESET="true", **waits)
    yield given("speculation-never-fires", SPECULATION_INTERVAL="5s", SPECULATION_MIN_RUNTIME="5s")
    yield given("bad-host", EXCLUDE_APPLICATION="false", EXCLUDE_TASK_AND_STAGE="false")
    throwing = [{"fail_task": "work", "runs": "all"}]
    work = {"work": {"partitions": 2}}
    yield given(scenario(work, executors=2, cluster={"on_demand": {"capacity": 2}}, faults=throwing), EXCLUDE="true")
    yield given(
        scenario(work, executors=3, cluster={"on_demand": True}, faults=[throwing[0] | {"executor": "1"}]),
        EXCLUDE="true",
        APPLICATION_MAX_FAILED_TASKS="1",
    )
    yield given(CASES / "host-lost.yaml", EXCLUDE="true")
    yield given(CASES / "four-drains.yaml", MIGRATE_SHUFFLE_BLOCKS="false", MIGRATE_RDD_BLOCKS="false")
    drained = load_scenario(CASES / "one-drain.yaml")
    drained = drained.replace(
        faults=[*drained.faults, {"kill_executor": "2", "at": 65}, {"kill_host": "host-1", "at": 66}]
    )
    yield from (given(drained, DECOMMISSION="false"), given(drained, STORAGE_DECOMMISSION="true"))
    yield scenario(work, executors=2, faults=[{"silence_executor": "1", "at": 0.5}])
    yield given(scenario(work, jobs=[{"rdd": "work", "result_size": "2m"}]), MAX_RESULT_SIZE="1m")
    yield scenario({"work": {"partitions": 2, "barrier": True}}, executors=[{}, {"joins": 20}])
    yield given("pod-batches", POD_BATCH_DELAY="2s", MAX_PENDING_PODS="10")
    yield given(scenario(work, cores=4, cluster={"master": "standalone"}), SHUFFLE_TRACKING="false")
    cached = {"kept": {"partitions": 4, "time": 20, "cache": True}, "other": {"partitions": 1}}
    jobs = [{"rdd": "kept"}, {"rdd": "other", "at": 300}]
    dynamic = scenario(cached, executors=0, cluster={"on_demand": {"startup": 5}}, jobs=jobs)
    yield given(dynamic, DYNAMIC_ALLOCATION="true", BACKLOG_TIMEOUT="5s")
    yield given(dynamic, DYNAMIC_ALLOCATION="true", EXECUTOR_INSTANCES="8")
    yield given(scenario(work, cluster={"on_demand": True}, stops_after=100), DYNAMIC_ALLOCATION="true")
    yield from (sums(2, by="shuffle"), sums(2, by="parallelism"))
    yield sums(2, {"INITIAL_PARTITIONS": "2"}, by="shuffle", adapted=True)
    yield sums(40, {"COALESCE": "false"}, 0.9, by="shuffle", adapted=True)
    yield scenario({"scan": {"partitions": 40, "overhead": 0.9, "cut": {"by": "files", "files": 900, "size": "1g"}}})
    sides = {name: {"partitions": 4, "output": "1m"} for name in ("left", "right")}
    join = {"shuffle": list(sides), "partitions": 4, "skew": [4, 1, 1, 1], "time": [40, 10, 10, 10]}
    yield scenario(sides | {"join": join}, executors=4)


def test_each_setting_that_has_a_symptom_is_really_tried():
    tried = {key for source in ailing() for each in proposed(source) for key in each.change.conf}
    assert tried == {each.key for remedy in REMEDIES for each in remedy.settings}


@pytest.mark.parametrize(
    ("name", "change", "makespan"),
    [
        ("host-lost", "--conf spark.files.fetchFailure.unRegisterOutputOnHost=true", 34),
        ("four-drains", "--conf spark.storage.decommission.enabled=true", 110),
        ("one-drain", "--conf spark.storage.decommission.enabled=true", 110),
        ("lone-task", "--conf spark.speculation.task.duration.threshold=30s", 40),
        ("over-ordering", "--conf spark.dynamicAllocation.executorAllocationRatio=0.5", 28),
        ("outrun-fault", "--conf spark.shuffle.service.enabled=true", 60),
    ],
)
def test_a_case_gets_the_advice_that_treats_its_cause(name, change, makespan):
    first = first_advice(CASES / f"{name}.yaml")
    assert (first.change, round(first.after.makespan)) == (change, makespan)


def test_executors_that_come_after_the_job_are_paid_for():
    result = explain(CASES / "over-ordering.yaml", advice=False).result
    assert result.held_core_seconds > 55 * len(result.executors) > 10 * result.core_seconds


def test_a_run_that_ends_before_a_loss_is_also_judged_with_it():
    advice = explain(CASES / "outrun-fault.yaml").advice
    [doubled] = [trial for trial in advice.rejected if trial.change == "--executors 8"]
    # At 15s the loss takes a map output, and making that again takes 10s.
    assert (doubled.after.makespan, doubled.after.outran) == (30, 1)
    assert doubled.after.fair.makespan >= 40


def test_an_old_release_gets_its_own_names_and_no_setting_that_it_lacks():
    assert "--conf spark.blacklist.enabled=true" in [str(each.change) for each in proposed("bad-host", (2, 4))]
    assert "decommission" not in str([each.change for each in proposed(CASES / "one-drain.yaml", (2, 4))])


def test_a_hot_key_in_a_join_is_split():
    first = first_advice(SQL / "hot-key-unsplit.zstd")
    assert first.change == "--conf spark.sql.adaptive.skewJoin.enabled=true"
    assert first.saves == pytest.approx(94 - 33, rel=0.1)  # as on Spark


@pytest.mark.parametrize("log", sorted(path.name for path in SQL.glob("ranking-*")))
def test_a_small_query_is_never_offered_many_partitions(log):
    counts = [each.change.conf.get(settings.SHUFFLE_PARTITIONS.key, 0) for each in proposed(SQL / log)]
    assert 0 < max(map(int, counts)) < 1000


def test_a_gain_must_hold_across_its_range():
    explanation = explain(SQL / "ranking-partitions-1.zstd")
    assert explanation.advice.savings
    for trial in explanation.advice.savings:
        assert trial.saves > trial.prediction.high - trial.prediction.job_time > 0


@needs_public
def test_a_stage_that_was_repartitioned_to_2_gets_4():
    first = first_advice(next(PUBLIC.glob("eventlog_v2_spark-cc4d*")))
    assert (first.change, first.tier) == ("--partitions stage-7=4", "free")


@needs_public
def test_an_idle_cluster_gets_dynamic_allocation():
    first = first_advice(PUBLIC / "databricks-9.1-rollover.zip")
    assert first.candidate.change.conf[settings.DYNAMIC_ALLOCATION.key] == "true"
    assert first.extra_cost < -0.7
    assert first.extra_time < 0.03


@needs_public
def test_a_stage_that_spills_on_a_few_of_the_slots_is_offered_more_tasks():
    assert "--partitions stage-1=200" in [str(c.change) for c in proposed(PUBLIC / "yarn-1.6-dynalloc-locality.zstd")]


def test_two_fixes_are_simulated_together():
    rdds = {
        "blocks": {"partitions": 4, "time": 1, "locations": "host-1"},
        "sums": {"shuffle": "blocks", "partitions": 2, "time": 20},
    }
    advice = explain(scenario(rdds, executors=4)).advice
    assert [trial.change for trial in advice.savings] == ["--partitions sums=4"]  # which beats the other alone
    assert advice.combination.change == "--conf spark.locality.wait=0s --partitions sums=4"
    assert advice.combination.after.makespan == 1 + 10


@pytest.mark.parametrize(("deadline", "change", "seconds"), [(30, "", 30), ("20s", "--executors 6", 20), (9, None, 10)])
def test_the_cheapest_choice_within_a_deadline_is_named(deadline, change, seconds):
    # Executors are also held for the 100s before the job, so the fewest that are in time cost the least.
    source = scenario({"work": {"partitions": 12, "time": 10}}, executors=4, jobs=[{"rdd": "work", "at": 100}])
    data = (explanation := explain(source, price=36, deadline=deadline)).to_dict()
    assert data["cost"] == pytest.approx(4 * 130 / 100)
    if change is None:
        assert explanation.advice.missed_deadline.endswith(f"The fastest choice takes {seconds}s.")
    else:
        cost = options(change).get("executors", 4) * (100 + seconds) / 100
        assert [data["cheapest"][key] for key in ("change", "makespan", "cost")] == [change, seconds, cost]


def test_on_a_log_from_before_3_4_migration_also_turns_on_the_blocks(tmp_path):
    log = tmp_path / "log"
    run_sparksim("run", CASES / "one-drain.yaml", "--event-log", log)
    events = [json.loads(line) for line in log.read_text().splitlines()]
    write_events(log, [events[0] | {"Spark Version": "3.3.2"}, *events[1:]])
    first = first_advice(log)
    migration = settings.STORAGE_DECOMMISSION, settings.MIGRATE_SHUFFLE_BLOCKS, settings.MIGRATE_RDD_BLOCKS
    assert first.candidate.change.conf == {each.key: "true" for each in migration}
    assert first.saves == pytest.approx(60, abs=1)  # the lost map task is not run again


def test_a_deadline_is_not_met_by_escaping_a_failure_that_a_setting_cures():
    cheapest = explain("bad-host", deadline="1min").advice.cheapest
    assert "spark.excludeOnFailure.enabled=true" in cheapest.change
    assert "instead of" not in cheapest.cost
