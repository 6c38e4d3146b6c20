"""Names and defaults by release (CFG-2), in logs, scenarios and --conf. The values are from each release's own jars."""

import pytest

from sparksim.eventlog.replay import replay_log
from sparksim.eventlog.whatif import what_if
from sparksim.messages import SECOND
from sparksim.policies import SparkConf, settings
from sparksim.scenario import override, parse_scenario
from sparksim.scenario.notices import notices
from sparksim.support.errors import InputError
from tests.workbench.eventlog.samples import Log

BLACKLIST, SLAVE_TIMEOUT = "spark.blacklist.enabled", "spark.storage.blockManagerSlaveTimeoutMs"


@pytest.fixture
def imported(tmp_path):
    def scenario(version, conf=None):
        log = Log(conf, version=version)
        log.simple_job(0, at=0, until=10)
        return replay_log(log.save(tmp_path)).scenario

    return scenario


def value(scenario, setting):
    return SparkConf(scenario.conf, scenario.spark).get(setting)


def written(version, conf=""):
    return parse_scenario(
        f"spark: {version}\nconf: {{{conf}}}\ncluster:\nrdds: {{a: {{partitions: 1}}}}\njobs: [{{rdd: a}}]"
    )


@pytest.mark.parametrize(
    ("setting", "older", "old", "newer", "new"),
    [
        (settings.CHECKSUM_RETRY, "4.1.0", False, "4.2.0", True),
        (settings.SPECULATION_QUANTILE, "3.5.0-amzn-0", 0.75, "4.0.0", 0.9),
        (settings.IGNORE_DECOMMISSION_FETCH_FAILURE, "3.5.0", False, "4.0.0-preview2", True),
        (settings.MIGRATE_SHUFFLE_BLOCKS, "3.3.4", False, "3.4.0", True),
        (settings.MIGRATE_RDD_BLOCKS, "3.1.1.119", False, "3.4.0", True),
        (settings.SHUFFLE_TRACKING, "3.3.4", False, "3.4.0", True),
        (settings.SPECULATION_EFFICIENCY, "3.3.4", False, "3.4.0", True),
        (settings.STANDALONE_REMOVE_DELAY, "3.3.4", 0, "3.4.0", 5 * SECOND),
        (settings.LEGACY_LOCALITY_RESET, "3.0.3", True, "3.1.1", False),
        (settings.UNSCHEDULABLE_TIMEOUT, "2.4.0", 0, "2.4.8", 120 * SECOND),
        (settings.REDUCE_LOCALITY, "1.5.2", False, "1.6.0", True),
        (settings.BACKLOG_TIMEOUT, "1.3.1", 5 * SECOND, "1.4.0", SECOND),
        (settings.IDLE_TIMEOUT, "1.3.1", 600 * SECOND, "1.4.0", 60 * SECOND),
    ],
    ids=lambda each: getattr(each, "key", ""),
)
def test_a_log_has_the_defaults_of_its_release(imported, setting, older, old, newer, new):
    assert [value(imported(version), setting) for version in (older, newer)] == [old, new]


def test_a_log_of_a_modelled_version_needs_no_settings(imported):
    assert [(imported(version).spark, imported(version).conf) for version in ("3.5.1", "4.3.0")] == [
        ("3.5", {}),
        ("4.3", {}),
    ]


@pytest.mark.parametrize(
    ("version", "conf", "setting", "expected"),
    [
        ("2.4.8", {BLACKLIST: "true"}, settings.EXCLUDE, True),
        ("4.0.0", {BLACKLIST: "true"}, settings.EXCLUDE, True),
        ("4.1.0", {BLACKLIST: "true"}, settings.EXCLUDE, False),
        ("3.0.3", {settings.EXCLUDE.key: "true"}, settings.EXCLUDE, False),
        ("3.1.1", {BLACKLIST: "true", settings.EXCLUDE.key: "false"}, settings.EXCLUDE, False),
        ("3.0.3", {BLACKLIST: "true", settings.EXCLUDE.key: "false"}, settings.EXCLUDE, True),
        ("3.5.0", {"spark.blacklist.killBlacklistedExecutors": "true"}, settings.KILL_EXCLUDED, True),
        ("2.4.8", {"spark.scheduler.executorTaskBlacklistTime": "30000"}, settings.EXCLUDE, True),
        ("2.4.8", {"spark.scheduler.executorTaskBlacklistTime": "30000"}, settings.EXCLUDE_TIMEOUT, 30 * SECOND),
        ("4.3.0", {"spark.scheduler.executorTaskExcludeOnFailureTime": "0"}, settings.EXCLUDE, False),
        ("4.3.0", {SLAVE_TIMEOUT: "300000"}, settings.HEARTBEAT_TIMEOUT, 300 * SECOND),
        ("3.3.4", {settings.SPECULATION_EFFICIENCY.key: "true"}, settings.SPECULATION_EFFICIENCY, False),
        ("3.3.4", {settings.MIGRATE_SHUFFLE_BLOCKS.key: "true"}, settings.MIGRATE_SHUFFLE_BLOCKS, True),
        ("3.4.0", {settings.MAX_STAGE_ATTEMPTS.key: "2"}, settings.MAX_STAGE_ATTEMPTS, 2**31 - 1),
        ("3.5.0", {settings.MAX_RESULT_SIZE.key: "-1"}, settings.MAX_RESULT_SIZE, 0),
    ],
)
def test_a_log_has_the_settings_that_its_release_read(imported, version, conf, setting, expected):
    assert value(imported(version, conf), setting) == expected


@pytest.mark.parametrize(
    ("version", "fifo"), [("3.2.3", True), ("3.2.4", False), ("3.3.1", True), ("3.3.2", False), ("3.4.0", False)]
)
def test_the_default_pool_was_fifo_under_fair(imported, version, fifo):
    fair, plain = {settings.SCHEDULER_MODE.key: "FAIR"}, imported(version)
    for scenario in (imported(version, fair), what_if(plain, conf=fair)):
        assert [pool.mode for pool in (scenario.pools or {}).values()] == ["FIFO"] * fifo
    assert not list(notices(plain))


def test_an_executor_released_under_an_old_spark_takes_no_output_with_it(tmp_path):
    log = Log(version="3.3.4")
    log.stage(0, 2)
    log.stage(1, 1, parents=[0])
    log.job(0, 0, [0, 1])
    log.run(0, 0, [(0, "1", 0, 1000), (1, "2", 0, 1000)], writes=1)
    log.run(1, 1000, [(0, "1", 1000, 2000)])
    log.end(0, 2000)
    log.remove("2", 3000, "Executor killed by driver.")
    log.stage(2, 1, parents=[0])
    log.job(1, 60_000, [0, 2])
    log.run(2, 60_000, [(0, "1", 60_000, 61_000)])
    log.end(1, 61_000)
    replay = replay_log(log.save(tmp_path))
    assert [task.outcome for task in replay.replayed.tasks] == ["Success"] * 4


def test_a_scenario_takes_the_old_names_that_its_version_reads():
    assert value(written(3.5, f"{BLACKLIST}: true"), settings.EXCLUDE_APPLICATION)
    assert not list(notices(both := written(4.3, f"{SLAVE_TIMEOUT}: 300s")))
    assert value(both, settings.HEARTBEAT_TIMEOUT) == 300 * SECOND
    assert not value(dropped := written(4.3, f"{BLACKLIST}: true"), settings.EXCLUDE)
    assert f"Spark 4.1 dropped this name, so use {settings.EXCLUDE.key}" in " ".join(notices(dropped))


def test_conf_under_either_name_overrides_the_scenario():
    for own, given in ((settings.EXCLUDE.key, BLACKLIST), (BLACKLIST, settings.EXCLUDE.key)):
        assert value(override(written(3.5, f"{own}: false"), conf={given: True}), settings.EXCLUDE)
    with pytest.raises(InputError, match=r"Spark 4\.1 dropped this name"):
        override(written(4.3), conf={BLACKLIST: True})
