"""The JSON Schema agrees with the loader, on YAML 1.2 as an editor reads it."""

import json

import pytest
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from sparksim.scenario import dump_scenario, load_scenario, parse_scenario
from sparksim.scenario.schema import json_schema
from sparksim.support.errors import InputError
from tests.workbench.scenario.samples import ALL, CLEAN, SAME, edited

VALIDATOR = Draft202012Validator(json_schema())


def complaints(text):
    as_an_editor_sees_it = json.loads(json.dumps(YAML(typ="safe", pure=True).load(text)))
    return [f"{error.json_path}: {error.message}" for error in VALIDATOR.iter_errors(as_an_editor_sees_it)]


def test_it_is_a_schema():
    Draft202012Validator.check_schema(json_schema())


@pytest.mark.parametrize("path", ALL, ids=lambda path: path.stem)
def test_it_accepts_the_samples_as_typed_and_as_written(path):
    assert complaints(path.read_text(encoding="utf-8")) == []
    assert complaints(dump_scenario(load_scenario(path))) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *SAME,
        ("", "name: 2024\nexpect: {stage_attempts: [0.0, '1.0:2'], outcomes: {success: {min: 1}}, tasks: '5'}"),
        ("", "expect: {jobs: {report: Succeeded}, locality: {any: 0}, makespan: 3}"),
        ("\n  executors: 2\n  cores: 2", "\n  executors: [{}, {id: 2, slowdown: '2'}]\n  on_demand:"),
        ("cores: 2", "on_demand: yes"),
        ("{weight: 2, mode: FAIR}", ""),
        ("name: report", "name: true, tags: 5, partitions: 0"),
        ('kill_executor: "2", at: 30s', "fail_task: lines, partition: 1, runs: ALL"),
        ('kill_executor: "2", at: 30s', "fail_task: lines, partition: [1], runs: 2"),
        ('kill_executor: "2"', "delay: DAG, by: 1"),
    ],
)
def test_it_accepts_what_the_loader_accepts(old, new):
    parse_scenario(edited(old, new))
    assert complaints(edited(old, new)) == []


def test_it_accepts_an_empty_cluster():
    assert complaints(CLEAN.replace("  executors: 2\n  cores: 2\n", "")) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("cluster:", "clutser:"),
        ("partitions: 3", "partitons: 3"),
        ("partitions: 3", "partitions: many"),
        ("partitions: 3", "partitions: -1"),
        ("time: 1500ms", "time: 1,5s"),
        ("cache: true", "cache: maybe"),
        ("mode: FAIR}", "mode: FAST}"),
        ("rdd: counts, ", ""),
        ("kill_executor", "kill_executer"),
        (", at: 30s", ""),
        ("", "spark: 2.4"),
        ("", "expect: {outcomes: {Sucess: 1}}"),
    ],
)
def test_it_refuses_the_slips_that_the_loader_refuses(old, new):
    with pytest.raises(InputError):
        parse_scenario(edited(old, new))
    assert complaints(edited(old, new))
