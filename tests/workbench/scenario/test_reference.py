"""The manual's reference pages are in step with the code."""

import re
from pathlib import Path

from sparksim.cli.main import app
from sparksim.policies.conf import Setting, Time
from sparksim.policies.settings import SETTINGS
from sparksim.scenario import limits
from sparksim.simulation import result
from tests.workbench.scenario.samples import sections

DOCS = Path(__file__).parents[3] / "docs"


def page(name):
    return (DOCS / f"{name}.md").read_text(encoding="utf-8")


def test_every_key_is_in_the_scenario_reference():
    keys = {key for section in sections() for key in section.model_fields}
    assert keys - set(re.findall(r"`(\w+)[`:]", page("scenarios"))) == set()


def test_every_limit_is_stated():
    stated = set(re.findall(r"[0-9][0-9,]*[0-9]|[0-9]", page("scenarios").partition("## Limits")[2]))
    units = {"FILE_BYTES": 2**20, "POOLS_FILE_BYTES": 2**20, "SECONDS": 366 * 86_400, "BYTES": 2**50}
    values = {f"{value // units.get(name, 1)}" for name, value in vars(limits).items() if name.isupper()}
    assert {number.replace(",", "") for number in stated} == values


def test_the_settings_page_has_each_setting_with_its_unit_and_defaults():
    rows = [[cell.strip(" `") for cell in line.split("|")[1:-1]] for line in page("settings").splitlines()]
    rows = {row[0]: row[1:] for row in rows if row and row[0].startswith("spark.")}
    assert rows.keys() == SETTINGS.keys()
    for key, setting in SETTINGS.items():
        default = setting.default.key if isinstance(setting.default, Setting) else setting.default or "unset"
        old = setting.default_in((3, 5)) if setting.is_in((3, 5)) else "absent"
        assert rows[key][1:] == [default, "" if old == setting.default else old], key
        assert not isinstance(setting.parse, Time) or rows[key][0] == f"time ({setting.parse.unit})", key


def test_every_command_and_every_field_of_the_result_is_described():
    text = page("commands")
    assert {command.name for command in app.registered_commands} <= set(re.findall(r"`sparksim (\w+)", text))
    for row in (result.JobRow, result.StageRow, result.TaskRow, result.ExecutorRow):
        assert ", ".join(f"`{field}`" for field in row._fields) + " |" in text
