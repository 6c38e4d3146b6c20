"""A scenario as YAML, with one RDD, job, fault or executor to a line."""

from typing import Any

import yaml

from sparksim.scenario.faults import KINDS
from sparksim.scenario.model import FORMAT, Scenario


class _Flow(dict[str, Any]):
    """A mapping to write on one line."""


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


_Dumper.add_representer(_Flow, lambda dumper, data: dumper.represent_mapping("tag:yaml.org,2002:map", data, True))


def dump_scenario(scenario: Scenario) -> str:
    """YAML that loads as an equal scenario."""
    sections: dict[str, Any] = {"format": FORMAT} | scenario.model_dump(mode="json", exclude_defaults=True)
    if "faults" in sections:  # each reads best with its kind first
        sections["faults"] = [
            dict(sorted(fault.items(), key=lambda item: item[0] not in KINDS)) for fault in sections["faults"]
        ]
    data = {key: _entries(section) for key, section in sections.items()}
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)


def _entries(section: Any) -> Any:
    if isinstance(section, list):
        return [_Flow(entry) if isinstance(entry, dict) else entry for entry in section]
    if isinstance(section, dict):
        return {key: _Flow(value) if isinstance(value, dict) else _entries(value) for key, value in section.items()}
    return section
