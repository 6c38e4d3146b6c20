"""A recorded run, stage by stage. Each moment of the makespan is shared among the tasks that ran in it.

So the stages' seconds and the driver's add up to the makespan, however the stages overlap.
"""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise

from sparksim.analysis.history import History
from sparksim.analysis.occupancy import Interval, Level, Occupancy, merged
from sparksim.analysis.recorded import recorded_history
from sparksim.analysis.records import Launch, StageHistory
from sparksim.eventlog.inference.scenario import infer_scenario
from sparksim.eventlog.names import KnownAs
from sparksim.eventlog.reader import read_log
from sparksim.eventlog.recorded import recorded_result
from sparksim.eventlog.recording import LogStage, Recording
from sparksim.messages import SECOND
from sparksim.policies import settings
from sparksim.simulation.result import JobRow
from sparksim.support.locations import shown_location


@dataclass(eq=False)
class StageMeasures:
    """Times are seconds. All but `task_time` and `running` are parts of the makespan."""

    id: int
    # What it computes, whatever its id, size or place in the program's text.
    shape: tuple[object, ...]
    rdds: int
    known_as: KnownAs
    # The first job of its query, or else its own job, and then how many stages deep its lineage is.
    place: tuple[int, int]
    # False if it failed, was cut short, or only made lost output again.
    whole: bool
    tasks: int
    rows: int
    file_bytes: int
    shuffle_read: int
    shuffle_written: int
    # The largest task's share of the rows.
    largest: float
    task_time: float
    # For how long some task of its own ran.
    running: float
    # The mean number of slots, and the most tasks that ran or waited at once, other stages' included.
    slots: float
    demand: int
    failed_tasks: int
    waited_for_locality: bool
    useful: float
    # Parts of the useful time: in retries, and with slots left free while tasks waited.
    retrying: float
    launched_late: float
    # In launches that failed or made lost output again.
    wasted: float
    # With nothing running.
    without_slots: float = 0
    without_launch: float = 0
    # Of the stages whose output it reads.
    parents_tasks: int = 0
    parents_rows: int = 0

    @property
    def seconds(self) -> float:
        return self.useful + self.wasted + self.without_slots + self.without_launch


@dataclass
class RunMeasures:
    name: str
    makespan: float
    # For as long as the application held its executors.
    core_seconds: float
    stages: list[StageMeasures]
    # Each with its call site.
    jobs: list[tuple[JobRow, str | None]]
    has_end: bool
    is_dynamic: bool
    notes: list[str]

    @property
    def stopped_early(self) -> bool:
        return not self.has_end or self.jobs[-1][0].status != "succeeded"


def measure(location: str | os.PathLike[str], *, names: bool) -> RunMeasures:
    log = read_log(os.fspath(location), names=names)
    inferred = infer_scenario(log)
    result = recorded_result(log, inferred.horizon)
    history = recorded_history(log, inferred.scenario, result)
    sharing = _Sharing(history, round(result.start * SECOND), round(result.end * SECOND))
    places = _places(log)
    stages = {
        number: _stage(log, log.stages[number], stage, places.get(number, (0, 0)), sharing)
        for number, stage in history.stages.items()
        if any(sharing.within(launch) for attempt in stage.attempts for launch in attempt.launches)
    }
    for launch, since, until in sharing.waits():
        stage, seconds = stages[launch.task.stage_id], (until - since) / SECOND
        if _follows_failure(launch) or launch.redo:
            stage.wasted += seconds
        elif sharing.slots.at(since):
            stage.without_launch += seconds
        else:
            stage.without_slots += seconds
    _link_parents(log, stages)
    jobs = [(job, log.names.job(job.name).call_site) for job in result.jobs]
    is_dynamic = history.conf[settings.DYNAMIC_ALLOCATION]
    has_end = log.ended is not None
    name = shown_location(location)
    return RunMeasures(
        name, result.makespan, result.held_core_seconds, [*stages.values()], jobs, has_end, is_dynamic, log.notes
    )


class _Sharing:
    """Running totals over the makespan, from which any launch's share is one subtraction."""

    def __init__(self, history: History, start: int, end: int) -> None:
        self._history, self._start, self._end = history, start, end
        occupancy = Occupancy(history)
        views = {occupancy.of(attempt) for attempt in history.attempts.values()}
        # A slot may serve several resource profiles, so theirs do not add up.
        self.slots = max(views, key=lambda view: max(view.slots.values), default=occupancy).slots
        self._busy = busy = Level((each.started, each.ended, 1) for each in history.launches.values())
        queues = [occupancy.queue(attempt) for attempt in history.attempts.values()]
        queue = Level(block for level in queues for block in _blocks(level))
        self.demand = Level([*_blocks(busy), *_blocks(queue)])
        moments = {time for launch in history.launches.values() for time in self.within(launch) or ()}
        self._times = sorted(moments.union((start, end), self.slots.changes(start, end), queue.changes(start, end)))

        def unused(time: int) -> float:
            free = max(0, min(self.slots.at(time) - busy.at(time), queue.at(time)))
            return free / (free + busy.at(time))

        self.time = self._total(lambda _: 1)
        self.slot_time = self._total(self.slots.at)
        self.late_time = self._total(unused)

    def within(self, launch: Launch) -> Interval | None:
        since, until = max(launch.started, self._start), min(launch.ended, self._end)
        return (since, until) if since < until else None

    def _total(self, rate: Callable[[int], float]) -> Callable[[list[Interval]], float]:
        steps = (
            (until - since) / SECOND * rate(since) / busy if (busy := self._busy.at(since)) else 0
            for since, until in pairwise(self._times)
        )
        by = dict(zip(self._times, accumulate(steps, initial=0.0), strict=True))
        return lambda spans: sum(by[until] - by[since] for since, until in spans)

    def waits(self) -> Iterator[tuple[Launch, int, int]]:
        """When nothing ran although a stage had been submitted, with the launch that ended the wait."""
        covered = self._start
        for launch in sorted(self._history.launches.values(), key=lambda each: each.started):
            if span := self.within(launch):
                since = covered if launch.previous or launch.redo else max(covered, launch.attempt.submitted)
                if since < span[0]:
                    for piece in pairwise([since, *self.slots.changes(since, span[0]), span[0]]):
                        yield launch, *piece
                covered = max(covered, span[1])


def _blocks(level: Level) -> Iterator[tuple[int, int, int]]:
    return ((*times, max(0, value)) for times, value in zip(pairwise(level.times), level.values, strict=False))


def _follows_failure(launch: Launch) -> bool:
    return launch.previous is not None and not launch.task.speculative


def _link_parents(log: Recording, stages: dict[int, StageMeasures]) -> None:
    """A skipped stage stands for the one that wrote its shuffle, and only their final RDD ties the two."""
    final = {number: stage.rdds[0].id for number, stage in log.stages.items() if stage.rdds}
    writers = {final[number]: stage for number, stage in stages.items() if number in final and stage.whole}
    for number, stage in stages.items():
        for parent in filter(None, (writers.get(final[each]) for each in log.stages[number].parents if each in final)):
            stage.parents_tasks += parent.tasks
            stage.parents_rows += parent.rows


def _places(log: Recording) -> dict[int, tuple[int, int]]:
    places: dict[int, tuple[int, int]] = {}
    first_jobs: dict[str, int] = {}
    for number, job in sorted(log.jobs.items()):
        first = first_jobs.setdefault(job.query, number) if job.query else number
        for stage in log.stages_of(job):
            depth = max((places[parent][1] + 1 for parent in stage.parents if parent in places), default=0)
            places.setdefault(stage.id, (first, depth))
    return places


def _stage(
    log: Recording, logged: LogStage, stage: StageHistory, place: tuple[int, int], sharing: _Sharing
) -> StageMeasures:
    spans = {each: span for attempt in stage.attempts for each in attempt.launches if (span := sharing.within(each))}
    useful = {launch: span for launch, span in spans.items() if launch.fate != "failed" and not launch.redo}
    launches = [launch for attempt in stage.attempts for launch in attempt.launches]
    done = [log.tasks[each.task.task_id] for each in launches if each.fate == "useful" and not each.redo]
    rows = sum(task.records for task in done)
    kept, every = [*useful.values()], [*spans.values()]
    seconds = sharing.time(kept)
    # The bytes of a cached block count as input too, and say nothing of the files.
    reads_cache = any(rdd.cached for rdd in logged.rdds)
    return StageMeasures(
        id=logged.id,
        shape=(logged.origin, len(logged.parents), logged.writes_shuffle),
        rdds=len(logged.rdds),
        known_as=log.names.stage(f"stage-{logged.id}"),
        place=place,
        whole=bool(useful) and any(each.zombie_cause == "all_done" for each in stage.attempts),
        tasks=max(1, *(attempt.info.tasks for attempt in stage.attempts)),
        rows=rows,
        file_bytes=0 if reads_cache and rows else sum(task.input_bytes for task in done),
        shuffle_read=sum(task.shuffle_read for task in done),
        shuffle_written=sum(task.shuffle_written for task in done),
        largest=max(task.records for task in done) / rows if rows else 0,
        task_time=sum(until - since for since, until in kept) / SECOND,
        running=sum(until - since for since, until in merged(every)) / SECOND,
        slots=max(1, sharing.slot_time(every) / sharing.time(every)),
        demand=max(1, *(sharing.demand.peak(*span) for span in merged(every))),
        failed_tasks=sum(launch.fate == "failed" for launch in launches),
        waited_for_locality=any(each.cause == "locality_wait" for it in stage.attempts for each in it.declines),
        useful=seconds,
        retrying=sharing.time([span for launch, span in useful.items() if _follows_failure(launch)]),
        launched_late=sharing.late_time(kept),
        wasted=sharing.time(every) - seconds,
    )
