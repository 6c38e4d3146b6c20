"""The queries, jobs and stages that took longest or most."""

from collections import Counter
from collections.abc import Collection, Iterator
from heapq import nlargest
from operator import attrgetter
from typing import NamedTuple

from sparksim.analysis.account import Account
from sparksim.analysis.records import Attempt, status_word
from sparksim.messages import SECOND
from sparksim.report.decisions import stage_status
from sparksim.report.labels import Labels
from sparksim.report.tables import MOST_ROWS, Table, Zoom, figures, times, words

_MEASURES = "took", "critical", "work"


class _Cost(NamedTuple):
    """Times are seconds."""

    id: int
    name: str
    status: str
    start: float
    end: float
    took: float
    critical: float
    work: float
    tasks: int
    stages: list[int]


def costliest(account: Account) -> list[Table]:
    costs = _Costs(account)
    jobs, stages = list(costs.jobs()), list(costs.stages())
    groups = {"queries": ("Query", list(costs.queries(jobs))), "jobs": ("Job", jobs), "stages": ("Stage", stages)}
    return [_table(kind, noun, rows, at_least=account.result.at_least) for kind, (noun, rows) in groups.items() if rows]


def attempts_zoom(attempts: list[Attempt], end: int) -> Zoom:
    since, until = min(each.submitted for each in attempts), min(max(each.finished for each in attempts), end)
    return Zoom(since / SECOND, max(since, until) / SECOND, sorted({each.stage_id for each in attempts}))


def zoom_to_stages(account: Account, rdds: Collection[str]) -> Zoom | None:
    attempts = [each for each in account.history.attempts.values() if each.info.rdd.name in rdds]
    return attempts_zoom(attempts, account.breakdown.end) if attempts else None


class _Costs:
    def __init__(self, account: Account) -> None:
        self._account, self._history, self._end = account, account.history, account.breakdown.end
        self._labels = Labels.of(account.history)
        self._critical: Counter[object] = Counter()
        for step in account.breakdown.steps:
            self._critical[step.leg.job] += step.length
            self._critical[step.leg.attempt] += step.length

    def stages(self) -> Iterator[_Cost]:
        for number, stage in self._history.stages.items():
            if attempts := stage.attempts:
                status, zoom = stage_status(stage), attempts_zoom(attempts, self._end)
                yield _Cost(
                    number,
                    self._labels.stage(number, stage.info.rdd.name),
                    f"{status} after {len(attempts)} attempts" if attempts[1:] else status,
                    zoom.start,
                    zoom.end,
                    sum(self._within(each.submitted, each.finished) for each in attempts),
                    sum(self._critical[each] for each in attempts) / SECOND,
                    *self._work(attempts),
                    [number],
                )

    def jobs(self) -> Iterator[_Cost]:
        history = self._history
        # A stage that jobs share counts for the one that submitted it, so that no work counts twice.
        attempts: dict[int, list[Attempt]] = {}
        for attempt in history.attempts.values():
            attempts.setdefault(attempt.job_id, []).append(attempt)
        for job_id, job in history.jobs.items():
            number, start, took = (
                history.job_label(job_id),
                job.submitted / SECOND,
                self._within(job.submitted, job.finished),
            )
            name, status = self._labels.job(number, job.name), status_word(job.status, recorded=history.is_recorded)
            work, tasks = self._work(attempts.get(job_id, []))
            critical = self._critical[job] / SECOND
            yield _Cost(number, name, status, start, start + took, took, critical, work, tasks, list(job.stage_ids))

    def queries(self, jobs: list[_Cost]) -> Iterator[_Cost]:
        by_id = {job.id: job for job in jobs}
        for query in self._account.queries:
            own = [by_id[job] for job in query.jobs]
            spent = query.start, query.end, query.end - query.start, query.seconds, query.task_seconds
            tasks, stages = sum(job.tasks for job in own), [stage for job in own for stage in job.stages]
            yield _Cost(query.id, str(query.known_as), query.status, *spent, tasks, stages)

    def _work(self, attempts: list[Attempt]) -> tuple[float, int]:
        launches = [launch for attempt in attempts for launch in attempt.launches]
        work = sum(self._within(each.started, each.ended) for each in launches)
        return work, len(launches)

    def _within(self, since: int, until: int) -> float:
        return max(0, min(until, self._end) - since) / SECOND


def _table(kind: str, noun: str, every: list[_Cost], *, at_least: bool) -> Table:
    # The leaders by each measure are kept, so sorting by any of them brings the true ones to the top.
    leaders = (nlargest(MOST_ROWS // len(_MEASURES), every, key=attrgetter(measure)) for measure in _MEASURES)
    kept = every if len(every) <= MOST_ROWS else {row.id: row for rows in leaders for row in rows}.values()
    rows = sorted(kept, key=lambda row: (-row.took, row.id))
    bounds = [at_least or row.status.startswith("unfinished") for row in rows]
    columns = [
        figures(noun, (row.id for row in rows), str),
        words("What", (row.name for row in rows)),
        words("Status", ("" if row.status == "succeeded" else row.status for row in rows)),
        figures("Tasks", (row.tasks for row in rows)),
        times("Start", (row.start for row in rows)),
        times("Took", (row.took for row in rows), bounds),
        times("On the critical path", (row.critical for row in rows)),
        times("Task time", (row.work for row in rows), bounds),
    ]
    aside = f"{len(rows):,} of {len(every):,}" if len(rows) < len(every) else ""
    zooms = [Zoom(row.start, row.end, row.stages) for row in rows]
    return Table(f"costliest-{kind}", f"Costliest {kind}", aside, columns, zooms, ("Took", "descending"))
