"""Spark's fairscheduler.xml."""

import pytest

from sparksim.scenario import Pool, load_scenario
from sparksim.scenario.pools import read_pools
from sparksim.support.errors import InputError
from tests.workbench.scenario.samples import edited

XML = """<?xml version="1.0"?>
<allocations>
  <pool name="etl"><schedulingMode>FAIR</schedulingMode><weight>2</weight><minShare>3</minShare></pool>
  <pool name="día"/>
</allocations>
"""
POOLS = {"etl": Pool(mode="FAIR", weight=2, min_share=3), "día": Pool()}


def read(tmp_path, content):
    path, told = tmp_path / "pools.xml", []
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_pools(path, notify=told.append), "\n".join(told)


@pytest.mark.parametrize(
    "content",
    [
        XML,
        XML.replace("\n", "\r\n").encode("utf-8-sig"),
        XML.encode("utf-16"),
        XML.replace('"1.0"', '"1.0" encoding="ISO-8859-1"').encode("latin-1"),
        XML.replace(">FAIR<", ">\n  fair\n  <").replace(">2<", "> +2 <"),
        XML.replace("<allocations>", '<allocations xmlns="urn:pools"><!-- ours -->'),
        XML.replace('"día"/>', '"día"><weight/></pool>'),
    ],
    ids=["clean", "windows", "utf-16", "latin-1", "spaces", "namespace", "blank"],
)
def test_a_file_as_saved(tmp_path, content):
    assert read(tmp_path, content) == (POOLS, "")


@pytest.mark.parametrize(
    ("pool", "warning"),
    [
        ('<pool name="a"><weight>2.5</weight></pool>', "weight '2.5' is not a whole number of 1 or more"),
        ('<pool name="a"><weight>0</weight></pool>', "weight '0'"),
        ('<pool name="a"><schedulingMode>FAST</schedulingMode></pool>', "is not FIFO or FAIR"),
        ('<pool name="a"><minshare>2</minshare></pool>', "did you mean 'minShare'?"),
        ('<pool name="a" weight="2"/>', "write it as <weight>"),
        ('<pool name="a"/><pool name="a"><weight>2</weight></pool>', "the name of an earlier one"),
        ('<pool name="a"/><pool/>', "no name"),
    ],
)
def test_what_spark_passes_over_is_passed_over_with_a_warning(tmp_path, pool, warning):
    pools, told = read(tmp_path, f"<allocations>{pool}</allocations>")
    assert pools == {"a": Pool()}
    assert warning in told


def test_a_file_with_no_pools_still_makes_the_default_pool_fifo(tmp_path):
    pools, told = read(tmp_path, "<configuration/>")
    assert pools == {"default": Pool(mode="FIFO")}
    assert "no <pool" in told


def entities(levels):
    nested = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(levels))
    return f'<!DOCTYPE a [<!ENTITY e0 "0123456789">{nested}]><a>&e{levels};</a>'


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (XML.replace("</weight>", "</wieght>"), "line 3"),
        ("", "not valid XML"),
        (XML.replace('"1.0"', '"1.0" encoding="klingon"'), "not valid XML"),
        (XML + " " * 2**20, "limit of 1 MB"),
        (entities(9), "amplification"),
    ],
    ids=["typo", "empty", "encoding", "large", "entities"],
)
def test_a_file_that_cannot_be_read(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content)


def scenario_with(tmp_path, location):
    path = tmp_path / "scenario.yaml"
    path.write_text(edited("pools:\n  etl: {weight: 2, mode: FAIR}", f"  spark.scheduler.allocation.file: {location}"))
    return load_scenario(path)


def test_the_file_is_found_beside_the_scenario_or_by_its_url(tmp_path):
    (tmp_path / "my pools.xml").write_text(XML, encoding="utf-8")
    assert scenario_with(tmp_path, "my pools.xml").pools == POOLS
    assert scenario_with(tmp_path, (tmp_path / "my pools.xml").as_uri()).pools == POOLS


@pytest.mark.parametrize(("location", "cause"), [("gone.xml", "No such file"), ("hdfs:///p.xml", "not a local file")])
def test_a_file_that_is_not_there_is_reported_at_its_setting(tmp_path, location, cause):
    with pytest.raises(InputError, match=rf"scenario\.yaml:3: .*{cause}"):
        scenario_with(tmp_path, location)
