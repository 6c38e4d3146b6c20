"""The gate through which a log's properties pass. They hold secrets, so only modelled settings get through."""

from contextlib import suppress
from pathlib import PurePosixPath

from sparksim.policies import settings
from sparksim.policies.conf import remote_shuffle_class
from sparksim.policies.versions import Release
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


def resource_slots(properties: dict[str, str]) -> int | None:
    """The most tasks that an executor's scarcest custom resource, such as its GPUs, lets it run at once."""
    limits = []
    for key, value in properties.items():
        if key.startswith("spark.task.resource.") and key.endswith(".amount"):
            with suppress(KeyError, ValueError, ArithmeticError):
                held, needed = int(properties[key.replace(".task.", ".executor.", 1)]), float(value)
                # A task's fraction comes from a single device.
                limits.append(held * int(1 / needed) if needed < 1 else int(held // needed))
    return min((limit for limit in limits if limit > 0), default=None)
