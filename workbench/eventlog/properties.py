"""The gate through which a log's properties pass. They hold secrets, so only modelled settings get through."""

from contextlib import suppress
from pathlib import PurePosixPath

from sparksim.policies import settings
from sparksim.support.locations import shown_location


def modelled_settings(properties: dict[str, str], notes: list[str]) -> dict[str, str]:
    """Under today's names. A value must parse, so that free text cannot come through under a modelled key."""
    conf = {}
    for written, value in sorted(properties.items()):  # an old name sorts first, so the new one wins
        key = written.replace(".blacklist.", ".excludeOnFailure.").replace("killBlacklisted", "killExcluded")
        if (setting := settings.SETTINGS.get(key)) is None:
            continue
        if setting is settings.ALLOCATION_FILE:
            value = PurePosixPath(shown_location(value)).name
        try:
            setting.parse(value.strip())
        except ValueError:
            notes.append(f"The value of {key} cannot be read, perhaps as it was redacted, so its default is used.")
        else:
            conf[key] = value.strip()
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
