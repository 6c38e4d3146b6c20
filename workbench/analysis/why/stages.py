"""The story of one stage: each attempt, why there was more than one, and what that cost."""

from collections import Counter
from collections.abc import Iterator

from sparksim import messages as m
from sparksim.analysis.breakdown import Breakdown, total
from sparksim.analysis.history import History
from sparksim.analysis.records import Attempt, ExecutorHistory, Launch, StageHistory
from sparksim.analysis.why.speculation import why_speculation
from sparksim.analysis.why.tasks import why_same_executor, why_slow
from sparksim.analysis.why.waits import why_waited
from sparksim.analysis.words import causes, some, span
from sparksim.messages import NEVER
from sparksim.support.wording import plural

_MOST_ATTEMPTS, _MOST_LOSSES = 4, 3


def why_stage(
    history: History, breakdown: Breakdown, stage: StageHistory, only: Attempt | None = None
) -> Iterator[str]:
    if not stage.attempts:
        yield from _never_ran(history, stage)
        return
    attempts = [only] if only else stage.attempts
    for attempt in attempts[: _MOST_ATTEMPTS - 1] + attempts[_MOST_ATTEMPTS - 1 :][-1:]:
        yield from _attempt(history, breakdown, attempt, retried=attempt is not attempts[-1])
    if len(attempts) > _MOST_ATTEMPTS:
        yield f"{len(attempts) - _MOST_ATTEMPTS:,} attempts are left out; ask for one as {attempts[-2].label}."
    yield from _longest_wait(history, breakdown, attempts)
    launches = (each for attempt in attempts for each in attempt.launches if each.fate != "failed")
    slow = (each for each in launches if breakdown.straggles_from(each) is not None)
    if slowest := max(slow, key=lambda each: each.ended - each.started, default=None):
        yield why_slow(history, breakdown, slowest)
        yield from why_speculation(history, slowest)
    shown = set(attempts)
    shares = total(step for step in breakdown.steps if step.leg.attempt in shown)
    if shares:
        yield f"It is on the critical path for {span(shares.total())}: {causes(shares)}."
    else:
        yield "It is not on the critical path."


def why_again(history: History, breakdown: Breakdown, attempt: Attempt) -> Iterator[str]:
    """Why work that had been done, or begun, was done again in this attempt."""
    stage = history.stages[attempt.stage_id]
    position = stage.attempts.index(attempt)
    before = stage.attempts[position - 1] if position else None
    redone = [each for each in attempt.launches if each.redo]
    for rollback in history.rollbacks:
        if before and (rollback.stage_id, rollback.stage_attempt) == (stage.info.stage_id, before.info.attempt):
            yield f"DAGScheduler: rolled stage {before.label} back at {span(rollback.time)}, as its input had changed."
    if before and before.error:
        yield (
            f"DAGScheduler: ran stage {attempt.stage_id} again for {plural(attempt.info.tasks, 'task')}, "
            f"{span(attempt.submitted - before.finished)} after attempt {before.label} failed: {before.error}."
        )
    if dropped := [
        each for each in history.dropped_outputs if before and history.launches[each.task.task_id].attempt is before
    ]:
        reason = "its executor was already lost" if dropped[0].cause == "stale_epoch" else "it had been rolled back"
        yield f"DAGScheduler: ignored the output of {some('task', (d.task.task_id for d in dropped))}, as {reason}."
    if not redone:
        return
    partitions = {each.task.partition for each in redone}
    losses = [
        loss
        for loss in history.lost_outputs
        if loss.shuffle_id == attempt.info.shuffle_id
        and (before.submitted if before else 0) <= loss.time <= redone[-1].started
        and not partitions.isdisjoint(loss.map_indexes)
    ]
    for loss in losses[-_MOST_LOSSES:]:
        outputs = f"{plural(len(loss.map_indexes), 'output')} of stage {attempt.stage_id}"
        yield f"MapOutputTracker: dropped {outputs} at {span(loss.time)}, as {_loss(history, loss)}."
    if history.is_recorded:
        yield from _holders_gone(history, redone)
    if any(each.redo < NEVER for each in redone):
        yield "BlockManagerMaster: cached partitions had gone with their executor, so tasks computed them again."
    work = sum(max(0, min(each.redone_by, breakdown.end) - each.started) for each in redone)
    critical = total(step for step in breakdown.steps if step.leg.attempt is attempt)
    whole = all(each.redo >= NEVER for each in attempt.launches)
    delay = critical.total() if whole else sum(time for cause, time in critical.items() if cause == "recomputation")
    yield (
        f"Stage {attempt.label} computed {plural(len(partitions), 'partition')} again, which cost {span(work)} of "
        f"task time and {span(delay)} on the critical path."
    )


def _holders_gone(history: History, redone: list[Launch]) -> Iterator[str]:
    """A log does not say when outputs were dropped, but it says who wrote them and when that executor went."""
    gone: Counter[ExecutorHistory] = Counter()
    for launch in {each.task.partition: each for each in reversed(redone)}.values():
        writer = launch.previous
        if writer and writer.succeeded and history.executors[writer.task.executor_id].removed <= launch.started:
            gone[history.executors[writer.task.executor_id]] += 1
    for executor, count in gone.most_common(_MOST_LOSSES):
        yield (
            f"Executor {executor.id} on {executor.host} had written {plural(count, 'output')} of this stage, "
            f"and was removed at {span(executor.removed)}."
        )


def _loss(history: History, loss: m.MapOutputsUnregistered) -> str:
    if loss.cause == "fetch_failed":
        return f"a task could not fetch from executor {loss.source}" if loss.source else "a task could not fetch it"
    if loss.cause == "whole_shuffle":
        return "a barrier or indeterminate stage is kept whole or not at all"
    if loss.cause == "host":
        return f"the host {loss.source} was given up on"
    executor = history.executors.get(loss.source or "")
    if executor and executor.died and executor.died.time <= loss.time:
        return f"executor {executor.id} was lost ({executor.died.description})"
    return f"a failed fetch was blamed on executor {loss.source}"


def _attempt(history: History, breakdown: Breakdown, attempt: Attempt, *, retried: bool) -> Iterator[str]:
    if attempt.finished == NEVER:
        end = "has no end in the log" if history.is_recorded else "never finished"
    else:
        end = f"{'failed' if attempt.error else 'succeeded'} at {span(attempt.finished)}"
        end += f": {attempt.error}" if attempt.error and not retried else ""  # the next attempt tells of it
    yield (
        f"Stage {history.attempt_title(attempt)} was submitted at {span(attempt.submitted)} with "
        f"{plural(attempt.info.tasks, 'task')}, and {end}."
    )
    yield from why_again(history, breakdown, attempt)
    if failed := [each for each in attempt.launches if each.fate == "failed" and each.reason]:
        reasons = Counter(each.reason.name for each in failed if each.reason)
        yield (
            f"TaskScheduler: lost {span(sum(each.ended - each.started for each in failed))} of task time to "
            f"{', '.join(f'{n:,} {name}' for name, n in reasons.most_common())}, "
            f"on {some('executor', (each.task.executor_id for each in failed))}."
        )
        yield from why_same_executor(history, attempt)


def _longest_wait(history: History, breakdown: Breakdown, attempts: list[Attempt]) -> Iterator[str]:
    waits = []
    for attempt in attempts:
        waits += [(each.ready, each.started, attempt) for each in attempt.launches if not each.task.speculative]
        stopped = min(attempt.zombie, breakdown.end)
        queue = breakdown.occupancy.queue(attempt)
        if attempt.added < stopped and queue.at(stopped - 1) > 0:  # some never got to start
            waits.append((queue.last_crossing(stopped), stopped, attempt))
    since, until, attempt = max(waits, key=lambda wait: wait[1] - wait[0], default=(0, 0, attempts[0]))
    if since < until:
        yield f"Its tasks waited for up to {span(until - since)}: {causes(breakdown.wait(attempt, since, until))}."
        yield from why_waited(history, breakdown, attempt, since, until)


def _never_ran(history: History, stage: StageHistory) -> Iterator[str]:
    stage_id = stage.info.stage_id
    yield f"Stage {stage_id}{history.stage_aside(stage.info)} never ran."
    job_id, job = next((job_id, job) for job_id, job in history.jobs.items() if stage_id in job.stage_ids)
    writers = [
        attempt
        for attempt in history.attempts.values()
        if attempt.finished <= job.finished and not attempt.error and attempt.info.shuffle_id == stage.info.shuffle_id
    ]
    if stage.info.shuffle_id is not None and writers:
        writer = f"stage {writers[0].stage_id} of {history.job_title(writers[0].job_id)}"
        yield f"DAGScheduler: skipped it, as {writer} had already written its shuffle output."
    elif job.status == "succeeded":
        yield "DAGScheduler: skipped it, as what depends on it was already cached or written."
    else:
        ended = "is stuck" if job.status == "stuck" else f"ended ({job.status})"
        cause = "the log ends" if history.is_recorded and job.status == "stuck" else None
        cause = cause or f"job {history.job_label(job_id)} {ended}"
        yield f"DAGScheduler: never submitted it, as {cause} before it was ready."
