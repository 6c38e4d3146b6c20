"""Telling observers why a task set left slots free. It decides nothing."""

from collections.abc import Container, Iterable

from sparksim import messages as m
from sparksim.actors.tasks.delay import ANY
from sparksim.actors.tasks.executors import KnownExecutor
from sparksim.actors.tasks.quota import Quota
from sparksim.actors.tasks.task_set_manager import TaskSetManager


def report_idle_slots(
    manager: TaskSetManager,
    idle: Iterable[KnownExecutor],
    cause: m.DeclineCause | None,
    quota: Quota | None,
    wanted: Container[type],
) -> None:
    queue, delay = manager.queue, manager.delay
    if manager.zombie or not queue.has_task() or (quota and quota.locality is not None):
        return
    regular, holds_out = queue.any_waiting(), delay.level is not ANY and cause != "barrier_slots"
    for executor in idle:
        if not (holds_out or m.OfferDeclined in wanted):
            break
        shut_out = queue.excludelist and queue.excludelist.excludes_set(executor.id, executor.host)
        waiting = delay.level is not ANY and not shut_out
        why = cause or ("locality_wait" if waiting else "excluded" if regular or shut_out else "same_host")
        until = delay.deadline if waiting else None
        if holds_out and waiting:
            manager.announce(m.TaskSetHeldOut, cause=why, allowed=delay.level, until=until)
            holds_out = False
        manager.announce(m.OfferDeclined, executor_id=executor.id, cause=why, allowed=delay.level, until=until)
