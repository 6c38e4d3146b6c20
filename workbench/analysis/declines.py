"""Why a recorded stage left slots free while its tasks waited. No log says, so the words call this an inference."""

from bisect import bisect_right
from collections.abc import Iterator
from operator import itemgetter

from sparksim import messages as m
from sparksim.analysis.history import History
from sparksim.analysis.occupancy import Interval, Occupancy, merged
from sparksim.analysis.records import Attempt, Decline, ExecutorHistory
from sparksim.eventlog.recording import Recording
from sparksim.messages import MILLISECOND, NEVER
from sparksim.policies import settings

# A slot that is free for less than this while tasks wait is only on its way to the next of them.
HAND_OVER = 250 * MILLISECOND

_WAITS = settings.LOCALITY_WAIT_PROCESS, settings.LOCALITY_WAIT_NODE, settings.LOCALITY_WAIT_RACK
_PREFERRING = m.TaskLocality.NODE_LOCAL, m.TaskLocality.RACK_LOCAL, m.TaskLocality.ANY


def infer_declines(history: History, log: Recording) -> None:
    occupancy = Occupancy(history)
    free: dict[int, dict[ExecutorHistory, list[Interval]]] = {}  # by profile
    for attempt in history.attempts.values():
        if not attempt.relieved and (waiting := _lasting(occupancy.queue(attempt).at_least(1))):
            if (profile := attempt.info.profile) not in free:
                free[profile] = {
                    each: _lasting(occupancy.of(attempt).free(each)) for each in history.executors.values()
                }
            unused = {executor: _lasting(_overlaps(waiting, idle)) for executor, idle in free[profile].items()}
            attempt.declines = sorted(_declines(history, log, attempt, unused))


def _declines(
    history: History, log: Recording, attempt: Attempt, unused: dict[ExecutorHistory, list[Interval]]
) -> Iterator[Decline]:
    usual = _usual_cause(history, log, attempt)
    for executor, intervals in unused.items():
        excluded = _excluded_from(history, log, attempt, executor) if intervals else NEVER
        for since, until in intervals:
            cut = min(max(since, excluded), until)
            if usual and cut - since >= HAND_OVER:
                yield Decline(since, usual, m.TaskLocality.ANY, cut, [executor.id])
            if cut < until:
                yield Decline(cut, "excluded", m.TaskLocality.ANY, until, [executor.id])


def _usual_cause(history: History, log: Recording, attempt: Attempt) -> m.DeclineCause | None:
    stage = log.stages[attempt.stage_id]
    if stage.barrier:
        return "barrier_slots"
    # A task with no preference is logged as PROCESS_LOCAL, like one that found its cached block.
    prefers = any(each.task.locality in _PREFERRING for each in attempt.launches) or any(r.cached for r in stage.rdds)
    return "locality_wait" if prefers and any(history.conf[wait] for wait in _WAITS) else None


def _excluded_from(history: History, log: Recording, attempt: Attempt, executor: ExecutorHistory) -> int:
    """Exclusion for a stage is logged. Exclusion for one task is not, and begins with that task's failure."""
    times = [
        (each.time - log.started) * MILLISECOND
        for each in log.exclusions
        if each.attempt == (attempt.stage_id, attempt.info.attempt)
        and (each.executor == executor.id or each.host == executor.host)
    ]
    if history.conf[settings.EXCLUDE_TASK_AND_STAGE]:
        times += [each.ended for each in executor.launches if each.attempt is attempt and each.fate == "failed"]
    return min(times, default=NEVER)


def _lasting(intervals: list[Interval]) -> list[Interval]:
    return [(since, until) for since, until in merged(intervals) if until - since >= HAND_OVER]


def _overlaps(few: list[Interval], many: list[Interval]) -> list[Interval]:
    found = []
    for since, until in few:
        first, last = bisect_right(many, since, key=itemgetter(1)), bisect_right(many, until, key=itemgetter(0))
        found += [(max(since, start), min(until, stop)) for start, stop in many[first:last]]
    return found
