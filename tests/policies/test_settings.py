"""Spark's value grammar (CFG-1) and defaults (CFG-2)."""

from fractions import Fraction

import pytest

from sparksim.messages import MILLISECOND, SECOND
from sparksim.policies import Master, SettingError
from sparksim.policies.settings import SETTINGS, validate
from tests.actors.bench import conf


def read(key, *settings, version="4.3"):
    return conf(*settings, version=version).get(SETTINGS[f"spark.{key}"])


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("locality.wait", "3", 3 * MILLISECOND),
        ("locality.wait", " 3S ", 3 * SECOND),
        ("locality.wait", "1999us", MILLISECOND),
        ("locality.wait", "2m", 120 * SECOND),
        ("locality.wait", "2min", 120 * SECOND),
        ("locality.wait", "1h", 3600 * SECOND),
        ("locality.wait", "1d", 86400 * SECOND),
        ("network.timeout", "300", 300 * SECOND),
        ("dynamicAllocation.executorIdleTimeout", "1500ms", SECOND),
        ("driver.maxResultSize", "100", 100),
        ("driver.maxResultSize", "2k", 2048),
        ("driver.maxResultSize", "3MB", 3 * 2**20),
        ("driver.maxResultSize", "1g", 2**30),
        ("driver.maxResultSize", "1gi", 2**30),
        ("driver.maxResultSize", "1GiB", 2**30),
        ("driver.maxResultSize", "-1", 0),
        ("driver.maxResultSize", "-1g", 0),
        ("locality.wait", "-1s", 0),
        ("task.maxFailures", "0", 1),
        ("task.maxFailures", "+0000000000004", 4),
        ("speculation.quantile", "0.5f", 0.5),
        ("speculation", "TRUE", True),
        ("scheduler.mode", "fair", "FAIR"),
        ("task.cpus", "0.1", Fraction(1, 10)),
    ],
)
def test_values_are_read_as_spark_reads_them(key, text, value):
    assert read(key, f"{key}={text}") == value


@pytest.mark.parametrize(
    "setting",
    [
        *(f"locality.wait={text}" for text in ("1.5s", "3sec", "", "s", "+3s")),
        *(f"task.maxFailures={text}" for text in ("4L", "2.0", "2147483648")),
        *(f"speculation.quantile={text}" for text in ("nan", "-0.1", "75%")),
        "speculation=yes",
        "scheduler.mode=LIFO",
        "task.cpus=0",
        "task.cpus=0.5f",
        *(f"driver.maxResultSize={text}" for text in ("1i", "--1", "+1g")),
        "sql.adaptive.advisoryPartitionSizeInBytes=-1",
        "dynamicAllocation.executorIdleTimeout=-1",
        "dynamicAllocation.shuffleTracking.timeout=-1",
        "storage.blockManagerSlaveTimeoutMs=soon",
        "driver.maxResultSize=1.5g",
        "dynamicAllocation.executorAllocationRatio=0",
        "dynamicAllocation.executorAllocationRatio=1.1",
        "dynamicAllocation.schedulerBacklogTimeout=500ms",
        "executor.heartbeatInterval=120s",
        "network.timeoutInterval=121s",
    ],
)
def test_a_bad_value_is_refused_by_its_key(setting):
    with pytest.raises(SettingError) as caught:
        validate(conf(setting))
    assert caught.value.key == "spark." + setting.partition("=")[0]


@pytest.mark.parametrize(
    ("harmless", "switch"),
    [
        (["task.maxFailures=2"], "excludeOnFailure.enabled=true"),
        (["dynamicAllocation.minExecutors=3", "dynamicAllocation.maxExecutors=2"], "dynamicAllocation.enabled=true"),
        (["dynamicAllocation.shuffleTracking.enabled=false"], "dynamicAllocation.enabled=true"),
    ],
)
def test_some_values_are_wrong_only_once_their_feature_is_on(harmless, switch):
    validate(conf(*harmless))
    with pytest.raises(SettingError):
        validate(conf(*harmless, switch))


def test_spark_3_5_takes_no_size_in_the_manner_of_kubernetes():
    with pytest.raises(SettingError, match="not 1gi"):
        validate(conf("driver.maxResultSize=1gi", version="3.5"))


def test_spark_3_5_takes_no_fraction_of_a_cpu():
    with pytest.raises(SettingError, match="whole number"):
        validate(conf("task.cpus=0.5", version="3.5"))


@pytest.mark.parametrize(
    ("key", "in_4_3", "in_3_5"),
    [
        ("speculation.quantile", 0.9, 0.75),
        ("speculation.multiplier", 3, 1.5),
        ("stage.ignoreDecommissionFetchFailure", True, False),
        ("sql.shuffle.orderIndependentChecksum.enableFullRetryOnMismatch", True, False),
    ],
)
def test_the_defaults_that_differ_by_version(key, in_4_3, in_3_5):
    assert (read(key), read(key, version="3.5")) == (in_4_3, in_3_5)


@pytest.mark.parametrize(
    ("key", "leader", "value"),
    [
        ("locality.wait.rack", "locality.wait=7s", 7 * SECOND),
        ("dynamicAllocation.initialExecutors", "dynamicAllocation.minExecutors=3", 3),
        (
            "dynamicAllocation.sustainedSchedulerBacklogTimeout",
            "dynamicAllocation.schedulerBacklogTimeout=4",
            4 * SECOND,
        ),
        ("excludeOnFailure.application.enabled", "excludeOnFailure.enabled=true", True),
        ("storage.blockManagerHeartbeatTimeoutMs", "network.timeout=300", 300 * SECOND),
    ],
)
def test_some_defaults_follow_another_setting(key, leader, value):
    assert read(key, leader) == value


def test_spark_3_5_does_not_know_the_newer_keys():
    key = "excludeOnFailure.application.enabled"
    assert [read(key, f"{key}=true", version=version) for version in ("4.3", "3.5")] == [True, False]


@pytest.mark.parametrize(
    ("text", "master"),
    [
        ("local", Master("local")),
        ("local[4]", Master("local", 4)),
        ("local[4, 3]", Master("local", 4, 3)),
        ("YARN", Master("yarn")),
    ],
)
def test_masters(text, master):
    assert Master.parse(text) == master


@pytest.mark.parametrize("text", ["local[0]", "local[2,0]", "mesos"])
def test_other_masters_are_refused_with_the_choices(text):
    with pytest.raises(ValueError, match="standalone"):
        Master.parse(text)
