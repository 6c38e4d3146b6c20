"""The makespan split into causes, by asking of each moment on the critical path what held it up."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise
from operator import attrgetter

from sparksim.analysis.critical_path import Leg, critical_path, job_path
from sparksim.analysis.history import History
from sparksim.analysis.occupancy import Occupancy
from sparksim.analysis.records import STRAGGLER_FACTOR, Attempt, JobHistory, Launch
from sparksim.messages import NEVER, SECOND
from sparksim.simulation.result import Result


class Cause(StrEnum):
    DRIVER_PAUSES = "driver_pauses"
    WAITING_FOR_EXECUTORS = "waiting_for_executors"
    ALL_SLOTS_BUSY = "all_slots_busy"
    TOO_FEW_TASKS = "too_few_tasks"
    STRAGGLERS_OR_SKEW = "stragglers_or_skew"
    LOCALITY_WAIT = "locality_wait"
    RETRIES = "retries"
    RECOMPUTATION = "recomputation"

    @property
    def label(self) -> str:
        return self.replace("_", " ")

    @property
    def meaning(self) -> str:
        return _MEANINGS[self]


_MEANINGS = {
    Cause.DRIVER_PAUSES: "no job ran, or the driver started no task",
    Cause.WAITING_FOR_EXECUTORS: "tasks waited for executors to come",
    Cause.ALL_SLOTS_BUSY: "every slot was running a task",
    Cause.TOO_FEW_TASKS: "slots were free, with no task to run",
    Cause.STRAGGLERS_OR_SKEW: "a task ran far longer than its peers",
    Cause.LOCALITY_WAIT: "tasks refused free slots, to be near data",
    Cause.RETRIES: "launches failed, and had to run again",
    Cause.RECOMPUTATION: "lost output was computed again",
}

# Microseconds by cause.
Shares = Counter[Cause]


@dataclass(frozen=True)
class Step:
    """One leg of the critical path, and what its time is put down to."""

    leg: Leg
    shares: Shares

    @property
    def length(self) -> int:
        return self.leg.until - self.leg.since


def total(steps: Iterable[Step]) -> Shares:
    shares = Shares()
    for step in steps:
        shares.update(step.shares)
    return shares


class Breakdown:
    """Whole microseconds are handed out, each once, so the causes add up to the makespan exactly."""

    def __init__(self, history: History, result: Result) -> None:
        self._history = history
        self.occupancy = Occupancy(history)
        # The two ends of the makespan.
        self.start = min((job.submitted for job in history.jobs.values()), default=0)
        self.end = self.start + round(result.makespan * SECOND)
        legs = critical_path(history, self.occupancy, self.start, self.end)
        self.steps = [step for leg in legs for step in self._steps(leg)]
        self.shares = total(self.steps)

    @property
    def seconds(self) -> dict[str, float]:
        """Every cause, the largest first."""
        return {cause.value: self.shares[cause] / SECOND for cause in sorted(Cause, key=lambda c: -self.shares[c])}

    def of_job(self, job: JobHistory) -> list[Step]:
        """Its own critical path, whether or not the run's passes through it."""
        return [step for leg in job_path(self._history, self.occupancy, job, self.end) for step in self._steps(leg)]

    def wait(self, attempt: Attempt, since: int, until: int) -> Shares:
        """Why a task of this attempt that was ready at one moment had not started by the other."""
        shares = Shares()
        for _, _, piece in self._pieces(attempt, since, until):
            shares.update(piece)
        return +shares

    def waits(self, attempt: Attempt) -> Iterator[tuple[Launch, dict[Cause, int]]]:
        """The same for each of its launches that waited for a slot, in one pass."""
        launches = [each for each in attempt.launches if each.ready < each.started and not each.task.speculative]
        if not launches:
            return
        moments = sorted({time for each in launches for time in (each.ready, each.started)})
        # How much of the time from each moment to the last goes to each cause.
        after: dict[int, dict[Cause, int]] = {}
        passed: dict[Cause, int] = {}
        for start, stop, piece in self._pieces(attempt, moments[0], moments[-1]):
            while moments and moments[-1] >= start:
                moment = moments.pop()
                after[moment] = _plus(passed, piece, stop - moment, stop - start)
            passed = _plus(passed, piece, 1, 1)
        for launch in launches:
            later = after[launch.started]
            yield launch, {cause: time - later.get(cause, 0) for cause, time in after[launch.ready].items()}

    def _pieces(self, attempt: Attempt, since: int, until: int) -> Iterator[tuple[int, int, dict[Cause, int]]]:
        """The wait in stretches within which nothing that bears on it changes, the latest first."""
        use, queue = self.occupancy.of(attempt), self.occupancy.queue(attempt)
        levels = *use.levels, *(use.passed_over(attempt).values() if self._history.is_recorded else ())
        cuts = {time for level in levels for time in level.changes(since, until)}
        cuts.update(time for time in queue.changes(since, until) if use.busy.at(time) < use.slots.at(time))
        wasted = {Cause.DRIVER_PAUSES: use.unheard, Cause.RETRIES: use.failing, Cause.RECOMPUTATION: use.redoing}
        # Executors that came while the stage still had tasks to launch were waited for.
        last = attempt.launches[-1].started if attempt.launches else until
        coming = use.slots.peak(until, last + 1)
        for start, stop in reversed(list(pairwise([since, *sorted(cuts), until]))):
            left, slots, busy = stop - start, use.slots.at(start), use.busy.at(start)
            coming = max(coming, slots)
            parts: list[tuple[Cause, int, int]] = []
            if not slots:
                parts.append((Cause.WAITING_FOR_EXECUTORS, 1, 1))
            elif busy < slots and (refusal := self._refusal(attempt, start, slots)):
                # If the free slots could have taken the whole queue, the refusal alone held this task back.
                parts.append((refusal, slots if queue.at(start) <= slots - busy else slots - busy, slots))
            else:
                wanted = max(coming, use.requested.at(start))
                parts.append((Cause.WAITING_FOR_EXECUTORS, wanted - slots, wanted))
            for cause, level in wasted.items():
                parts.append((cause, level.at(start), busy))
                busy -= level.at(start)
            shares: dict[Cause, int] = {}
            for cause, part, whole in (*parts, (Cause.ALL_SLOTS_BUSY, 1, 1)):
                if part and (taken := left * part // whole):
                    shares[cause] = shares.get(cause, 0) + taken
                    left -= taken
            yield start, stop, shares

    def straggles_from(self, launch: Launch) -> int | None:
        """When it should have been over, if it took far longer than its peers."""
        median = self._history.stages[launch.task.stage_id].median
        ran = min(self.occupancy.held_from(launch), self.end) - launch.started
        end_is_lost = launch.reason is None and launch.ended < NEVER
        if median is None or end_is_lost or ran <= STRAGGLER_FACTOR * median:
            return None
        return launch.started + median

    def _refusal(self, attempt: Attempt, time: int, slots: int) -> Cause | None:
        """Why free slots went unused, going by the last offer that the task set declined."""
        if self._history.is_recorded:
            if attempt.relieved:  # tasks that are missing from the log held the slots
                return None
            levels = self.occupancy.passed_over(attempt)
            cause = next((cause for cause, level in levels.items() if level.at(time)), None)
        else:
            declined = bisect_right(attempt.declines, time, key=attrgetter("time"))
            cause = attempt.declines[declined - 1].cause if declined else None
        match cause:
            case None:
                return Cause.DRIVER_PAUSES  # no offer had reached it yet
            case "barrier_slots":
                return Cause.WAITING_FOR_EXECUTORS if slots < attempt.info.tasks else None
            case "excluded":
                return Cause.RETRIES
            case "same_host":
                return None
        return Cause.LOCALITY_WAIT

    def _steps(self, leg: Leg) -> Iterator[Step]:
        if leg.kind == "waiting" and leg.attempt:
            yield Step(leg, self.wait(leg.attempt, leg.since, leg.until))
        elif leg.kind == "running" and leg.launch:
            held = min(max(self.occupancy.held_from(leg.launch), leg.since), leg.until)
            if leg.since < held:
                yield from self._running(leg._replace(until=held), leg.launch)
            if held < leg.until:
                yield _whole(leg._replace(since=held), Cause.DRIVER_PAUSES)
        else:
            causes = {"barrier_check": Cause.WAITING_FOR_EXECUTORS, "resubmission": Cause.RECOMPUTATION}
            yield _whole(leg, causes.get(leg.kind, Cause.DRIVER_PAUSES))

    def _running(self, leg: Leg, launch: Launch) -> Iterator[Step]:
        if launch.fate == "failed":
            yield _whole(leg, Cause.RETRIES)
            return
        if launch.task.speculative:
            yield _whole(leg, Cause.STRAGGLERS_OR_SKEW)
            return
        redone = min(max(launch.redone_by, leg.since), leg.until)
        late = self.straggles_from(launch)
        late = leg.until if late is None else min(max(late, redone), leg.until)
        if leg.since < redone:
            yield _whole(leg._replace(until=redone), Cause.RECOMPUTATION)
        if redone < late:
            yield Step(leg._replace(since=redone, until=late), self._ordinary_work(launch.attempt, redone, late))
        if late < leg.until:
            yield _whole(leg._replace(since=late), Cause.STRAGGLERS_OR_SKEW)

    def _ordinary_work(self, attempt: Attempt, since: int, until: int) -> Shares:
        use = self.occupancy.of(attempt)
        slots, busy = use.slots, use.busy
        cuts = sorted({since, until, *slots.changes(since, until), *busy.changes(since, until)})
        full = sum(stop - start for start, stop in pairwise(cuts) if busy.at(start) >= slots.at(start))
        return +Shares({Cause.ALL_SLOTS_BUSY: full, Cause.TOO_FEW_TASKS: until - since - full})


def _plus(sums: dict[Cause, int], shares: dict[Cause, int], part: int, whole: int) -> dict[Cause, int]:
    """With this fraction of the shares added. Rounding their running total loses no microsecond."""
    sums, running, given = dict(sums), 0, 0
    for cause, time in shares.items():
        running += time
        due = running * part // whole
        sums[cause], given = sums.get(cause, 0) + due - given, due
    return sums


def _whole(leg: Leg, cause: Cause) -> Step:
    return Step(leg, Shares({cause: leg.until - leg.since}))
