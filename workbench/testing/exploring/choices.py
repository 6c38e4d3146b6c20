"""What may happen next in a state: each step in its plainest form, and the variants that taking it brings to light."""

from collections.abc import Iterator

from sparksim import messages as m
from sparksim.actors.runtime import Phase
from sparksim.scenario import faults as f
from sparksim.testing.exploring.abstraction import HORIZON
from sparksim.testing.exploring.fingerprint import Fingerprint
from sparksim.testing.exploring.steps import START, TASK_ENDS, Queue, SearchStep, World
from sparksim.testing.faults import KINDS, QUEUES, cancellations


def next_steps(world: World, fingerprint: Fingerprint) -> Iterator[SearchStep]:
    """All that may happen next. Each is in its plainest form, from which `variants` leads to the others."""
    if world.simulation.given_up:
        return
    running = sorted(world.running().items())
    # A scenario cannot order two ends in one instant, so after one only a timed fault may come.
    may_end = world.paused_after is None or world.paused_after < Phase.TASK_END
    if may_end:
        yield from (SearchStep("end", task_id) for task_id, _ in running)
        yield from (SearchStep("release", queue) for queue in sorted(world.holds, key=str))
    if (due := world.clock.next_due()) is not None and (due < HORIZON or fingerprint.moments):
        yield SearchStep("wait")
    if world.simulation.script.unended:
        sound = [run.task for _, run in running if run.failure is None]
        for kind in filter(world.may_strike, KINDS):
            yield from _faults(world, kind, sound) if may_end or kind not in TASK_ENDS else ()


def variants(world: World, step: SearchStep, before: Fingerprint, after: Fingerprint | None) -> Iterator[SearchStep]:
    """The other ways to take the step that has just been taken. Each is given once, by the way nearest to it."""
    yield from _other_orders(world, step)
    if step.orders or step.late or not after or step == START:
        return
    older = set(before.moments).intersection(after.moments)
    newer = set(after.moments).difference(older)
    if step.kind != "wait" and newer:
        # By coming later, it may put a timer of its own behind an older one, or a whole tick behind.
        room = world.tick if older and min(older) - world.now >= world.tick else 0
        if older and min(newer) < max(older) + room:
            yield step._replace(late="timer", at=None)
        if min(newer) < world.next_offer() < min(older, default=HORIZON) and world.offer_is_wanted():
            yield step._replace(late="offer", at=None)
    if world.may_strike("delay"):
        for queue in _queues(world):
            if queue not in world.held_before and all(str(held) < str(queue) for held in step.holds):
                yield step._replace(holds=(*step.holds, queue))


def _queues(world: World) -> Iterator[Queue]:
    for queue in filter(world.ground.faults.queues.__contains__, QUEUES):
        yield queue, None
        if queue in ("results", "network"):
            yield from ((queue, name) for name in _present(world))


def stalls_in_vain(world: World, step: SearchStep) -> bool:
    """Whether a queue that this step stalled has caught nothing, so that it may as well stall later."""
    return world.ground.reductions and not all(_has_caught(world, queue) for queue in step.holds)


def _has_caught(world: World, queue: Queue) -> bool:
    if queue == ("network", None):
        return any(_has_caught(world, ("network", name)) for name in world.checker.ledger.executors)
    return world.had_result if queue[0] == "offers" else bool(world.gate(queue).held)


def _other_orders(world: World, step: SearchStep) -> Iterator[SearchStep]:
    """Spark shuffles its offers. The order makes no difference among those after the last that got a task."""
    last_id, last_order = step.orders[-1] if step.orders else (-1, ())
    for task_id, order, served in world.rounds:
        if task_id >= last_id:
            matters = max(map(order.index, served)) + 1 if world.ground.reductions else len(order)
            earlier = tuple(entry for entry in step.orders if entry[0] < task_id)
            for place in range(len(last_order) if task_id == last_id else 0, matters):
                for name in order[place + 1 :]:
                    yield step._replace(orders=(*earlier, (task_id, (*order[:place], name))))


def _faults(world: World, kind: str, tasks: list[m.LaunchTask]) -> Iterator[SearchStep]:
    if kind == "fail_fetch":
        for task in tasks:
            yield from (SearchStep(kind, task.task_id, source) for source in world.sources(task))
    elif kind in TASK_ENDS:
        yield from (SearchStep(kind, task.task_id) for task in tasks)
    elif kind == "kill_task":  # also one that is on its way, is committing or is bound to fail
        holding = (task_id for each in world.checker.ledger.executors.values() for task_id in each.tasks)
        yield from (SearchStep(kind, task_id) for task_id in sorted(holding))
    elif kind == "cancel":
        yield from (SearchStep(kind, number) for number in range(len(cancellations(world.ground.scenario))))
    elif kind in f.LOSSES and not world.env.master.is_local:
        executors = world.checker.ledger.executors
        hosts = dict.fromkeys(executor.host for executor in executors.values())
        for target in hosts if kind.endswith("_host") else _present(world):
            doomed = world.doomed | {target}
            if world.ground.faults.last_executor or any(
                each.active and doomed.isdisjoint((each.id, each.host))
                for each in executors.values()
                if world.env.profiles.most_slots(each.profile, each.cores)
            ):
                yield SearchStep(kind, target)


def _present(world: World) -> list[str]:
    return [executor.id for executor in world.checker.ledger.executors.values() if not executor.removed]
