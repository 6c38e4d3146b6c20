"""Warnings about what is valid but may not be meant."""

import pytest

from sparksim.scenario import gallery, load_scenario, parse_scenario
from sparksim.scenario.notices import notices
from tests.workbench.scenario.samples import CLEAN, edited


def warnings(old, new):
    return list(notices(parse_scenario(edited(old, new))))


def setting(line):
    return "conf:", f"conf:\n  {line}"


@pytest.mark.parametrize(
    ("old", "new", "warning"),
    [
        (*setting("spark.locality.wait: 3"), "read as 3 ms"),
        (*setting("spark.network.timeout: 300"), "read as 300 s"),
        (*setting("spark.dynamicAllocation.executorIdleTimeout: 1500ms"), "1500ms is read as 1s"),
        (*setting("spark.executor.memory: 4g"), "reads them: spark.executor.memory"),
        (*setting("spark.master: yarn"), "use `cluster.master`"),
        (*setting("spark.executor.cores: 8"), "as cluster.cores is given"),
        (*setting("spark.executor.instances: 8"), "as cluster.executors is given"),
        (*setting("spark.dynamicAllocation.enabled: true"), "add cluster.on_demand"),
        ("mode: FAIR\n", "mode: FIFO\n", "pools have no effect"),
        ("pool: etl", "pool: ETL", "did you mean 'etl'?"),
        ("cache: true", "locations: [1, 2, 1]", "the hosts are host-1, host-2"),
        ("cache: true", "locations: [host-1, hots-2, host-1]", "did you mean 'host-2'?"),
    ],
)
def test_a_warning(old, new, warning):
    assert warning in "\n".join(warnings(old, new))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        setting("spark.locality.wait: 0"),
        setting("spark.network.timeout: 2min"),
        setting("spark.executor.cores: 2"),
        ("pool: etl", "pool: adhoc"),
        ("cache: true", "locations: [host-1, host-9, archive]"),
    ],
)
def test_no_warning(old, new):
    assert warnings(old, new) == []


def test_the_gallery_gives_none():
    assert [notice for path in gallery().values() for notice in notices(load_scenario(path))] == []


def test_warnings_do_not_grow_with_the_scenario():
    rdds = "".join(f"  r{i}: {{partitions: 1, locations: far}}\n" for i in range(100))
    (warning,) = notices(parse_scenario(CLEAN.replace("rdds:\n", f"rdds:\n{rdds}")))
    assert "r0, r1, r2 and 97 more" in warning
