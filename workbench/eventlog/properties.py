"""The gate through which a log's properties pass. They hold secrets, so only modelled settings get through."""

import re
from pathlib import PurePosixPath
from typing import Any

from sparksim.policies import settings
from sparksim.policies.conf import LEAST_SHARE, MAX_DEVICES, remote_shuffle_class
from sparksim.policies.resources import CORES, CPUS
from sparksim.policies.versions import Release
from sparksim.scenario import limits
from sparksim.scenario.cuts import CUT_SETTINGS
from sparksim.scenario.profiles import MEMORY
from sparksim.support.locations import shown_location


def modelled_settings(properties: dict[str, str], release: Release | None, notes: list[str]) -> dict[str, str]:
    """Those that its release read, under today's names. A value must parse, so that no free text comes through."""
    conf = {}
    for setting, name in settings.named(properties, release):
        value = properties[name.key].strip()
        if setting is settings.ALLOCATION_FILE:
            value = PurePosixPath(shown_location(value)).name
        if setting.parse is remote_shuffle_class and not remote_shuffle_class(value):
            continue
        try:
            setting.parse(value := name.translate(value))
        except ValueError:
            notes.append(f"The value of {name.key} cannot be read, perhaps as it was redacted, so its default is used.")
        else:
            conf[setting.key] = value
    return conf


def partition_settings(properties: dict[str, object], release: Release | None) -> dict[str, str]:
    """Those of a job's properties that decide partitions. A session can change them from one query to the next."""
    known = {key: value for key, value in properties.items() if key in settings.NAMES and isinstance(value, str)}
    found = modelled_settings(known, release, []) if known else {}
    return {key: value for key, value in found.items() if key in CUT_SETTINGS}


def resource_requests(requests: dict[str, Any]) -> dict[str, float]:
    """The cores and custom resources in one half of a resource profile. Discovery scripts and vendors are dropped."""
    amounts = {name: float(request["Amount"]) for name, request in requests.items() if is_resource(name)}
    for name, amount in amounts.items():
        if amount and not LEAST_SHARE <= amount <= (limits.CORES if name in (CPUS, CORES) else MAX_DEVICES):
            raise ValueError("no profile asks for that much or that little")
    return {name: amount for name, amount in amounts.items() if amount}


def is_resource(name: str) -> bool:
    return name not in MEMORY and re.fullmatch(settings.RESOURCE_NAME, name) is not None
