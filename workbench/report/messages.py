"""A small run's messages, as the sequence diagram reads them."""

from typing import Any

from sparksim import messages as m
from sparksim.actors.runtime.trace import fields_of
from sparksim.analysis.transcript import LIFELINES, Delivery, Transcript, lifeline
from sparksim.messages import SECOND
from sparksim.support.errors import shortened
from sparksim.support.wording import duration

# How the names end of the fields that hold microseconds.
_TIMES = ("time", "last_seen", "warmup")
_MEANINGS: dict[type, str] = {
    m.JobSubmitted: "The program has called an action. The DAGScheduler cuts the job into stages at each shuffle.",
    m.MapStageSubmitted: "The program asks for one shuffle to be written, and for nothing more yet.",
    m.SubmitTasks: "A stage has all its inputs, so its tasks are handed over as a task set.",
    m.ReviveOffers: "There may be a task to launch, so the backend is asked to offer its free cores.",
    m.ResourceOffers: "The backend offers free cores. The TaskScheduler picks a task for each, or declines it.",
    m.LaunchTask: "A task has been matched with a core, and goes to its executor.",
    m.BeginEvent: "The DAGScheduler is told that a task has been launched.",
    m.StatusUpdate: "An executor says that a task has started or ended. An end frees its core.",
    m.CompletionEvent: "A task's end passes through the result threads to the DAGScheduler, which may end the stage.",
    m.RegisterExecutor: "A new executor introduces itself to the driver.",
    m.RegisteredExecutor: "The driver accepts the executor.",
    m.LaunchedExecutor: "The executor is ready, and its cores can be offered.",
    m.AdmitExecutor: "The backend asks whether the new executor's host is excluded.",
    m.ExecutorAdded: "The DAGScheduler is told of a new executor.",
    m.RemoveExecutor: "The backend is told that an executor has gone.",
    m.ExecutorLost: "An executor has gone. Its running tasks fail, and its map output may be forgotten.",
    m.ResubmitFailedStages: "After a short pause, the stages that lost their input or output are submitted again.",
    m.CheckSpeculatableTasks: "The periodic look for tasks that are slow enough to copy.",
    m.SpeculativeTaskSubmitted: "A slow task has been marked for a second copy.",
    m.KillTask: "A running task is no longer wanted.",
    m.KillAllTaskAttempts: "The stage is over, so any of its tasks that still run are to be killed.",
    m.TaskSetFailed: "The TaskScheduler gives up on a task set, and the DAGScheduler aborts its jobs.",
}


def sequence(transcript: Transcript) -> dict[str, Any] | None:
    if not transcript.deliveries:
        return None
    kinds = {type(delivery.message) for delivery in transcript.deliveries}
    return {
        "lifelines": LIFELINES,
        "meanings": {kind.__name__: meaning for kind, meaning in _MEANINGS.items() if kind in kinds},
        "messages": [_message(delivery) for delivery in transcript.deliveries],
    }


def _message(delivery: Delivery) -> dict[str, Any]:
    fields = fields_of(delivery.message)
    return {
        "time": delivery.time / SECOND,
        "from": lifeline(delivery.sender),
        "to": lifeline(delivery.receiver),
        "route": f"{delivery.sender} → {delivery.receiver}",
        "name": type(delivery.message).__name__,
        "about": _about(delivery.message, fields),
        "fields": [f"{name}: {shortened(_plain(name, value), 160)}" for name, value in fields.items()],
    }


def _plain(name: str, value: object) -> str:
    """A field without Python's quotes, and a time with its unit."""
    match value:
        case dict():
            return "{" + ", ".join(f"{key}: {_plain(str(key), each)}" for key, each in value.items()) + "}"
        case list():
            return "[" + ", ".join(_plain(name, each) for each in value) + "]"
        case int() if name.endswith(_TIMES):
            return duration(value / SECOND)
    return str(value)


def _about(message: object, fields: dict[str, Any]) -> str:
    """A few words for the arrow."""
    match message:
        case m.SubmitTasks(task_set=task_set):
            return f"stage {task_set.stage_id}.{task_set.stage_attempt}"
        case m.ResourceOffers(offers=offers):
            return f"{float(sum(offer.cores for offer in offers)):g} free"
        case m.StatusUpdate():
            return f"task {message.task_id} {message.state.lower()}"
        case m.CompletionEvent():
            return f"task {message.task.task_id}"
    nouns = {"task": "task", "task_id": "task", "job_id": "job", "stage_id": "stage", "executor_id": "executor"}
    return next((f"{noun} {fields[name]}" for name, noun in nouns.items() if name in fields), "")
