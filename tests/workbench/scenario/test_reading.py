"""A scenario as people save or type it means what a clean one means."""

import json

import pytest
import yaml

from sparksim.scenario import OnDemand, build_scenario, dump_scenario, gallery, load_scenario, parse_scenario
from sparksim.scenario.values import format_seconds, parse_bytes, parse_seconds
from sparksim.simulation import Simulation
from sparksim.support.errors import InputError
from tests.workbench.scenario.samples import ALL, CLEAN, SAME, edited


def test_the_clean_form_has_the_values_that_it_states():
    scenario = parse_scenario(CLEAN)
    lines, counts = scenario.rdds.values()
    assert (lines.partitions, lines.time, lines.cache) == (3, 2, True)
    assert (counts.shuffle, counts.time) == (("lines",), 1.5)
    assert (scenario.faults[0].kill_executor, scenario.faults[0].at) == ("2", 30)
    assert (scenario.pools["etl"].weight, scenario.pools["etl"].mode) == (2, "FAIR")


@pytest.mark.parametrize(("old", "new"), SAME)
def test_another_way_to_type_it(old, new):
    assert parse_scenario(edited(old, new)) == parse_scenario(CLEAN)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace("\n", "  \n\n").encode(),
        CLEAN.rstrip().encode(),
        "".join(f"    {line}\n" for line in CLEAN.splitlines()).encode(),
        json.dumps(yaml.safe_load(CLEAN), separators=(",", ":")).encode(),
    ],
    ids=["bom", "powershell", "crlf", "cr", "blanks", "no-last-newline", "indented", "json"],
)
def test_another_way_to_save_it(saved, tmp_path):
    path = tmp_path / "my scenario.yml"
    path.write_bytes(saved)
    assert load_scenario(path) == parse_scenario(CLEAN)


@pytest.mark.parametrize(
    "name", ["no", "on", "007", "1.10", "1:30", "2024-01-01", "all", "данные", "数据", "ژ\u200cب", "🚕"]
)
def test_a_name_is_kept_as_typed(name):
    scenario = parse_scenario(CLEAN.replace("lines", name))
    assert Simulation(scenario).run().stages[0].rdd == name


@pytest.mark.parametrize(
    "name",
    ["null", "~", "yes", "<<", "5", "5s", "a: b", "a, b", "#a", "'", "a\nb", "a\x85b", "\x1b[2J", "- a", "x" * 300],
)
def test_any_name_survives_being_written(name):
    scenario = build_scenario(
        {"name": name, "cluster": {}, "rdds": {name: {"partitions": 1}}, "jobs": [{"rdd": name, "tags": ["1", name]}]}
    )
    assert parse_scenario(dump_scenario(scenario)) == scenario


@pytest.mark.parametrize("path", ALL, ids=lambda path: path.stem)
def test_what_is_written_loads_as_an_equal_scenario(path):
    scenario = load_scenario(path)
    assert parse_scenario(dump_scenario(scenario)) == scenario


@pytest.mark.parametrize("text", ["[1,1,9]", "[1s,1s,9s]", "[1, 1, 9s]"])
def test_a_tight_list_that_is_not_ambiguous(text):
    assert parse_scenario(edited("time: 2s", f"time: {text}")).rdds["lines"].time == (1, 1, 9)


@pytest.mark.parametrize("text", ["", "{}", "true"])
def test_on_demand_counts_by_being_there(text):
    scenario = parse_scenario(edited("  cores: 2\n", f"  on_demand: {text}\n"))
    assert scenario.cluster.on_demand == OnDemand()


@pytest.mark.parametrize("empty", ["", "{}", "[]"])
def test_an_empty_pools_section_is_not_a_pools_file(empty):
    # With a file the default pool would be FIFO, and with none it is FAIR.
    assert parse_scenario(edited("\n  etl: {weight: 2, mode: FAIR}", f" {empty}")).pools is None


@pytest.mark.parametrize(
    ("typed", "master"), [("spark://head:7077", "standalone"), ("k8s://https://api", "k8s"), ("Kubernetes", "k8s")]
)
def test_sparks_own_master_urls(typed, master):
    assert parse_scenario(edited("cores: 2", f"master: {typed}")).cluster.master == master


def test_local_mode_may_repeat_what_it_implies():
    cluster = {"master": "local[4]", "executors": 1, "cores": 4}
    result = Simulation(build_scenario({"cluster": cluster, "rdds": {"a": {"partitions": 4}}, "jobs": [{"rdd": "a"}]}))
    assert result.run().makespan == 1


@pytest.mark.parametrize(
    ("text", "seconds", "written"),
    [("250ms", 0.25, "250ms"), ("2min", 120, "120s"), ("1h", 3600, "3600s"), ("1.0000014", 1.000001, "1.000001s")],
)
def test_times(text, seconds, written):
    assert parse_seconds(text) == seconds
    assert format_seconds(seconds) == written


@pytest.mark.parametrize(
    ("text", "size"),
    [("512", 512), ("64KB", 65536), ("1.5 gib", 3 * 2**29), ("2m", 2**21), (str(2**53 + 1), 2**53 + 1)],
)
def test_sizes(text, size):
    assert parse_bytes(text) == size


def test_a_file_comes_before_a_bundled_scenario_and_a_folder_does_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rides").write_text(CLEAN)
    (tmp_path / "word-count").mkdir()
    assert load_scenario("rides") == parse_scenario(CLEAN)
    assert load_scenario("word-count") == load_scenario(gallery()["word-count"])


@pytest.mark.parametrize(
    ("source", "mend"),
    [
        ("ridse", "did you mean 'rides'"),
        ("rides.yaml", "did you mean 'rides'"),
        ("nightly.yaml", "did you mean 'nightly.yml'"),
        ("no/such/folder/q.yaml", "check the path"),
        ("q" * 5000, "check the path"),
        ("q\0", "check the path"),
        ("", "check the path"),
        (".", "this is a folder"),
    ],
    ids=lambda value: value[:20],
)
def test_a_source_that_is_not_there(source, mend, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "nightly.yml").write_text(CLEAN)
    with pytest.raises(InputError, match=mend):
        load_scenario(source)
