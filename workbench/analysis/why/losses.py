"""Executors that were lost, and the hosts that took them along. Spark sees only the executors go."""

from collections.abc import Iterator

from sparksim.analysis.history import History
from sparksim.analysis.records import ExecutorHistory
from sparksim.analysis.words import some, span
from sparksim.messages import NEVER, SECOND, ExecutorDecommission, ExecutorKilled

_MOST_HOSTS = 2
# In a log, losses this close together are taken to have one cause.
_TOGETHER = 5 * SECOND


def losses(history: History, end: int) -> Iterator[str]:
    """A scenario's author knows of its executors' faults, and the owner of a log may not."""
    hosts = list(_lost_hosts(history, end))
    yield from hosts
    lost = [each for each in history.executors.values() if _lost_at(history, each) < end]
    if lost and history.is_recorded and not hosts:
        lost.sort(key=lambda each: each.removed)
        yield (
            f"The application lost {some('executor', (each.id for each in lost))}, {'first ' * (len(lost) > 1)}at "
            f"{span(lost[0].removed)} on {lost[0].host}. The cluster manager's log will say why."
        )
    # The other lines follow the costliest step, which tells of one loss only.
    died = sorted((each for each in history.executors.values() if _died(each, end)), key=lambda each: each.removed)
    if len(died) > 1 and not (history.is_recorded or hosts):
        when = " to ".join(dict.fromkeys(span(each.removed) for each in (died[0], died[-1])))
        yield f"In all, the application lost {some('executor', (each.id for each in died))} ({when})."


def _died(executor: ExecutorHistory, end: int) -> bool:
    return executor.removed < end and not isinstance(executor.loss, ExecutorKilled | ExecutorDecommission)


def _lost_hosts(history: History, end: int) -> Iterator[str]:
    by_host: dict[str, list[ExecutorHistory]] = {}
    for executor in history.executors.values():
        by_host.setdefault(executor.host, []).append(executor)
    if history.is_recorded and len(by_host) == 1:
        return
    hosts = []
    for host, executors in by_host.items():
        for time in sorted({time for each in executors if (time := _lost_at(history, each)) < end}):
            there = [each for each in executors if each.added <= time <= each.removed]
            lost = [each for each in there if _lost_at(history, each) - time <= _TOGETHER]
            if not history.is_recorded or len(there) == len(lost) > 1:
                hosts.append((time, host, some("executor", (each.id for each in lost))))
                break
    for time, host, names in sorted(hosts)[:_MOST_HOSTS]:
        what = "lost all its executors" if history.is_recorded else "was lost with its executors"
        yield f"The host {host} {what} at {span(time)} ({names})."
    if len(hosts) > _MOST_HOSTS:
        yield f"That happened to {len(hosts):,} hosts in all."


def _lost_at(history: History, executor: ExecutorHistory) -> int:
    """When it went, if that may have been with its host. A simulation knows, and a log does not."""
    if not history.is_recorded:
        return executor.died.time if executor.died and executor.died.description.startswith("its host") else NEVER
    loss = executor.loss
    return executor.removed if loss and loss.description != "released" and not loss.names_memory else NEVER
