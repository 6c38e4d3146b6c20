"""Why an executor runs fewer of a stage's tasks than it has cores."""

from collections.abc import Iterator

from sparksim.analysis.history import History
from sparksim.analysis.records import Attempt, ExecutorHistory
from sparksim.policies import ResourceProfile, settings
from sparksim.support.wording import plural


def scarce_resource(history: History, profile: ResourceProfile, executor: ExecutorHistory) -> str | None:
    """The custom resource that runs out before the executor's cores do, if one does."""
    room = history.profiles.room(executor.profile, executor.cores)
    limits = {name: profile.slots_by(name, room.resources) for name in profile.task_resources}
    return min(
        (name for name in limits if limits[name] < profile.slots_by_cores(room.cores)),
        key=limits.__getitem__,
        default=None,
    )


def why_few_slots(history: History, attempt: Attempt, executor: ExecutorHistory) -> Iterator[str]:
    profile = history.profiles[attempt.info.profile]
    slots = history.profiles.room(executor.profile, executor.cores).slots(profile)
    runs = f"executor {executor.id} runs {plural(slots, 'task')} of stage {attempt.label} at once"
    source = f"the resource profile {profile.name}"
    if name := scarce_resource(history, profile, executor):
        source = source if profile.id else settings.resource_amount("task", name).key
        label, devices = name.replace("gpu", "GPU"), history.profiles[executor.profile].executor_resources[name]
        idle = float(executor.cores - slots * profile.task_cpus)
        yield (
            f"TaskScheduler: {runs}, as it has {plural(devices, label)} and each task takes {profile.task[name]:g} "
            f"({source}). That leaves {idle:g} of its {plural(executor.cores, 'core')} idle."
        )
    elif profile.task_cpus > history.profiles.default.task_cpus:
        cpus = float(profile.task_cpus)
        yield f"TaskScheduler: {runs}, as each takes {cpus:g} of its {executor.cores} cores ({source})."
