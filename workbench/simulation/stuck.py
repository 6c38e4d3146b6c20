"""Why a job can never finish, from what the events have shown."""

from sparksim.actors import Environment
from sparksim.policies import settings
from sparksim.simulation.recorder import Recorder
from sparksim.simulation.result import JobRow


def why_stuck(job: JobRow, recorder: Recorder, env: Environment) -> str:
    executors = recorder.executors.values()
    present = [executor for executor in executors if executor.removed is None]
    active = [executor for executor in present if executor.id not in recorder.inactive]
    slots = sum(env.profile.slots(executor.cores) for executor in active)
    if not executors:
        return "no executor ever registered, and a job waits for one for ever"
    if not present:
        last = max(executors, key=lambda executor: executor.removed or 0)
        return f"no executor is left (the last, {last.id}, went at {last.removed:g}s: {last.reason}) and none will come"
    if not slots:
        return "no executor that is left takes tasks: each is being decommissioned or has too few cores"
    own = set(job.stages)
    running = [stage for stage in recorder.stages.values() if stage.finished is None and stage.id in own]
    if not running:
        return "none of its stages is running, and nothing will submit one"
    stage = running[0]
    name = f"stage {stage.id}.{stage.attempt} ({stage.rdd})"
    overtaken = (stage.id, stage.attempt) in recorder.partly_done
    if stage.id in recorder.barrier_stages and overtaken:
        return f"{name} is a barrier stage, and an earlier attempt finished one of its tasks: the rest cannot launch"
    if stage.id in recorder.barrier_stages and slots < stage.tasks:
        return f"{name} is a barrier stage that needs {stage.tasks} slots at once, and only {slots} are left"
    if overtaken:
        return f"{name} never relaunches a task that an earlier attempt finished and an executor's loss then undid"
    if env.conf[settings.EXCLUDE_TASK_AND_STAGE] or env.conf[settings.EXCLUDE_APPLICATION]:
        return f"{name} has a task left, and exclusion keeps it from every executor that still takes tasks"
    if env.master.is_local:
        return f"{name} waits for a better locality, and local mode has no periodic offer to end the wait"
    return f"{name} has tasks left, but its task set launches none of them although {slots} slots are free"
