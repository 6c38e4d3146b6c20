"""What speculation made of a slow task."""

from collections.abc import Iterator

from sparksim.analysis.history import History
from sparksim.analysis.records import STRAGGLER_FACTOR, Launch
from sparksim.analysis.words import span
from sparksim.policies import settings

_EXEMPT = {
    "barrier": "tasks of a barrier stage are never speculated",
    "zombie": "its stage attempt had already stopped launching tasks",
    "single_task": "a stage of one task has no median to compare with (spark.speculation.task.duration.threshold)",
}


def why_speculation(history: History, launch: Launch) -> Iterator[str]:
    review = launch.review
    if history.is_recorded and not launch.task.speculative:
        yield from _as_logged(history, launch)
    if review is None:
        return
    if review.verdict == "marked":
        yield f"TaskScheduler: {_fate_of_copy(history, launch)}."
        return
    if review.verdict == "disabled":
        reason = _disabled(history)
    elif review.verdict in _EXEMPT:
        reason = _EXEMPT[review.verdict]
    elif review.verdict == "below_threshold":
        reason = f"it ended within the threshold of {span(review.threshold or 0)} (spark.speculation.multiplier)"
    elif review.verdict == "below_quantile" or _successes_during(launch) < review.needed:
        reason = _too_few(launch, review.needed)
    else:
        interval = span(history.conf[settings.SPECULATION_INTERVAL])
        reason = f"it qualified, but ended before the next check, one every {interval} (spark.speculation.interval)"
    yield f"TaskScheduler: launched no copy of task {launch.task.task_id}, as {reason}."


def _as_logged(history: History, launch: Launch) -> Iterator[str]:
    """A log has no review, so a reason is given only where its settings and its tasks' ends leave no doubt."""
    if _copy_of(launch):
        yield f"TaskScheduler: {_fate_of_copy(history, launch)}."
        return
    conf, info = history.conf, launch.attempt.info
    needed = max(1, int(conf[settings.SPECULATION_QUANTILE] * info.tasks))
    by_quantile = history.knows_settings and conf.get(settings.SPECULATION_DURATION_THRESHOLD) is None
    if history.is_local or history.is_off(settings.SPECULATION):
        reason = f"as {_disabled(history)}"
    elif info.rdd.barrier:
        reason = f"as {_EXEMPT['barrier']}"
    elif by_quantile and _successes_during(launch) < needed:
        reason = f"as {_EXEMPT['single_task'] if info.tasks == 1 else _too_few(launch, needed)}"
    else:
        reason = "and the log does not say why"
    yield f"TaskScheduler: launched no copy of task {launch.task.task_id}, {reason}."


def _disabled(history: History) -> str:
    return "local mode never speculates" if history.is_local else "speculation is off (spark.speculation)"


def _successes_during(launch: Launch) -> int:
    return sum(each.succeeded and each.ended < launch.ended for each in launch.attempt.launches)


def _too_few(launch: Launch, needed: int) -> str:
    return (
        f"{needed:,} of the {launch.attempt.info.tasks:,} tasks must succeed before any is compared, "
        f"and only {_successes_during(launch):,} did while it ran (spark.speculation.quantile)"
    )


def _copy_of(launch: Launch) -> Launch | None:
    copies = [each for each in launch.attempt.launches if each.task.speculative and each.original is launch]
    return copies[-1] if copies else None


def _fate_of_copy(history: History, launch: Launch) -> str:
    attempt, name, copy = launch.attempt, f"task {launch.task.task_id}", _copy_of(launch)
    if copy is None:
        declined = [each.cause for each in attempt.declines if launch.started <= each.time <= launch.ended]
        reasons = {"same_host": "the only free slots were on its own host", "locality_wait": "it waited for locality"}
        reason = reasons.get(declined[-1], "the free slots were excluded") if declined else "no slot came free"
        return f"marked {name} for a copy, which never started, as {reason}"
    started = f"launched a copy of {name} on executor {copy.task.executor_id} at {span(copy.started)}"
    if copy.succeeded and not (launch.succeeded and launch.ended <= copy.ended):
        return f"{started}, which finished first, in {span(copy.ended - copy.started)}"
    if launch.succeeded:
        lead, usual = launch.ended - copy.started, history.stages[attempt.stage_id].median or 0
        if (
            not history.is_recorded and copy.ended >= launch.ended and lead > STRAGGLER_FACTOR * usual
        ):  # the copy was slow as well
            return f"{started}, but the original finished first: a copy has the same data to get through"
        return f"{started}, but the original finished first, {span(lead)} later"
    return f"{started}, and neither succeeded"
