"""A TaskScheduler with no neighbours, driven by hand: delay scheduling, and then a retry."""

import sparksim
from sparksim import messages as m
from sparksim.actors import TaskScheduler


def offer(harness: sparksim.Harness, *offers: m.WorkerOffer) -> list[m.LaunchTask]:
    tasks: list[m.LaunchTask] = harness.ask(m.ResourceOffers(offers=offers))
    print(f"{harness.now:g}s:", [f"attempt {task.attempt} on {task.host}, {task.locality.name}" for task in tasks])
    return tasks


busy = m.WorkerOffer(executor_id="1", host="near", cores=0)
free = m.WorkerOffer(executor_id="2", host="far", cores=1)
task_set = m.TaskSet(stage_id=0, partitions=(0,), locations=((m.TaskLocation("near"),),))

with sparksim.Harness(TaskScheduler, conf={"spark.locality.wait": "3s"}) as harness:
    harness.tell(m.SubmitTasks(task_set=task_set))
    offer(harness, busy, free)  # it holds out for the host that has its data
    harness.advance_by("3s")
    (task,) = offer(harness, busy, free)
    harness.tell(m.StatusUpdate(task_id=task.task_id, executor_id="2", state=m.TaskState.FAILED))
    print("the DAGScheduler hears of", [event.reason.name for event in harness.take(m.CompletionEvent)])
    offer(harness, m.WorkerOffer(executor_id="1", host="near", cores=1))
