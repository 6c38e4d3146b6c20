"""Damaged scenarios give a result or a clear error, and never a traceback or a hang."""

import copy
import os
import re
from contextlib import suppress
from random import Random

import pytest
import yaml

from sparksim.cli.summary import summary
from sparksim.expectations import check_expectations
from sparksim.policies.settings import SETTINGS
from sparksim.scenario import dump_scenario, override, parse_scenario
from sparksim.scenario.lineage import partition_counts
from sparksim.scenario.notices import notices
from sparksim.simulation import Simulation
from sparksim.support.errors import CheckFailed, InputError
from tests.workbench.scenario.samples import ALL, sections

EXAMPLES = int(os.environ.get("SPARKSIM_DAMAGE_EXAMPLES", 400))
TEXTS = [path.read_bytes() for path in ALL]
TREES = [yaml.load(text, yaml.CBaseLoader) for text in TEXTS]
KEYS = sorted({key for section in sections() for key in section.model_fields})
SCRAPS = [
    *(bytes([byte]) for byte in b"\0\t\n\r !\"#%&'*,-.09:<>?[\\]{|}~\x7f\xff"),
    *(b"\xef\xbb\xbf", b"\xc2\xa0", b"\xe2\x80\xa8", b"\n---\n", b"<<: ", b"&a ", b"*a", b"!!int ", b"? ", b"\n  - "),
]
VALUES = [
    *(None, True, [], {}, [[]], [None], [0, 0], {"a": None}, {"min": 1}, "", " ", "all", "\x1b[31m", "数" * 200),
    *(-1, 0, 1, 2, 3, 7, 0.5, 2**31, 2**63, "9" * 5000, "1e-9", "1e999", "nan", "²", "1us", "3s", "30d", "1PB"),
]
SETTING_VALUES = [
    "true",
    "false",
    "0",
    "1",
    "2",
    "0.5",
    "1e-9",
    "1e99",
    "1ms",
    "1s",
    "30d",
    "2147483647",
    "9" * 19 + "d",
]
SWITCHES = [key for key, setting in SETTINGS.items() if setting.default == "false"]


def damaged_text(random):
    text = bytearray(random.choice(TEXTS))
    for _ in range(random.randint(1, 3)):
        at = random.randrange(len(text) + 1)
        source = random.choice(TEXTS)
        start = random.randrange(len(source))
        new = random.choice([b"", random.choice(SCRAPS), random.choice(SCRAPS), source[start : start + 30]])
        text[at : at + random.choice([0, 0, 1, 1, 5, 40, len(text)])] = new
    return bytes(text)


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def damaged_values(random):
    """Still YAML, so that the damage reaches the checks and the run."""
    tree = copy.deepcopy(random.choice(TREES))
    for _ in range(random.randint(1, 2)):
        parent, key = random.choice(list(places(tree)))
        donor, own = random.choice(list(places(random.choice([tree, random.choice(TREES)]))))
        value = copy.deepcopy(random.choice([donor[own], random.choice(VALUES), random.choice(VALUES)]))
        match random.randrange(4):
            case 0:
                del parent[key]
            case 1 if isinstance(parent, dict):
                parent[random.choice(KEYS)] = value
            case _:
                parent[key] = value
    return yaml.dump(tree, Dumper=yaml.CSafeDumper, sort_keys=False).encode()


def odd_settings(random):
    tree = copy.deepcopy(random.choice(TREES))
    conf = tree.setdefault("conf", {})
    for key in random.sample(list(SETTINGS), 12):
        value = random.choice(SETTING_VALUES)
        with suppress(ValueError):
            if SETTINGS[key].parse is not str:
                SETTINGS[key].parse(value)
                conf[key] = value
    conf[random.choice(SWITCHES)] = "true"
    conf[random.choice(list(SETTINGS))] = random.choice(SETTING_VALUES) if random.random() < 0.2 else None
    tree["conf"] = {key: value for key, value in conf.items() if value}
    return yaml.dump(tree, Dumper=yaml.CSafeDumper, sort_keys=False).encode()


def use(text, random):
    """Says how far the text got."""
    try:
        scenario = parse_scenario(text, "damaged.yaml")
    except InputError as error:
        assert re.match(r"damaged\.yaml:[0-9]+: \S", str(error))
        assert all(line.isprintable() and len(line) < 1000 for line in str(error).split("\n"))
        return "refused"
    assert parse_scenario(dump_scenario(scenario)) == scenario
    try:
        scenario = override(scenario, executors=random.choice([None, None, 1, 5]), cores=random.choice([None, None, 3]))
        list(notices(scenario))
        if sum(partition_counts(scenario.rdds).values()) > 300:
            return "loaded"
        result = Simulation(scenario).run()
    except CheckFailed as failure:
        assert "every-job-ends" in str(failure)  # a setting can make a job wait for ever
        return "ran"
    except InputError:
        return "loaded"
    check_expectations(scenario.expect, result)
    assert len(summary("damaged", result).splitlines()) < 24
    assert len(result.to_dict()["jobs"]) >= len(scenario.jobs)
    return "ran"


@pytest.mark.parametrize("damage", [damaged_text, damaged_values, odd_settings])
def test_damage(damage):
    ends = []
    for seed in range(EXAMPLES):
        random = Random(seed)
        text = damage(random)
        try:
            ends.append(use(text, random))
        except Exception as error:
            error.add_note(f"seed {seed}: {text!r}")
            raise
    # Or else one side of the loader would go untested.
    assert min(ends.count("ran"), ends.count("refused")) > EXAMPLES / 20
