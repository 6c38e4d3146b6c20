"""A run's jobs, grouped by the SQL query that they served."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from sparksim.analysis.breakdown import Breakdown
from sparksim.analysis.history import History
from sparksim.analysis.records import JobHistory, status_word
from sparksim.eventlog.names import KnownAs
from sparksim.messages import SECOND


@dataclass(frozen=True)
class Query:
    """Times are seconds. It runs from its first job's submission to its last job's end."""

    # Its execution id, as on the SQL tab of Spark's pages.
    id: int
    known_as: KnownAs
    jobs: list[int]
    stages: list[int]
    status: str
    start: float
    end: float
    # On the critical path, and of all its tasks.
    seconds: float
    task_seconds: float

    def to_dict(self) -> dict[str, Any]:
        names = {"call_site": self.known_as.call_site, "description": self.known_as.description}
        return {key: value for key, value in vars(self).items() if key != "known_as"} | names


def queries(history: History, breakdown: Breakdown) -> list[Query]:
    """The longest first."""
    grouped: dict[int, dict[int, JobHistory]] = {}
    for job_id, job in history.jobs.items():
        if (query := history.names.job(job.name).query) is not None:
            grouped.setdefault(query, {})[job_id] = job
    critical: Counter[JobHistory | None] = Counter()
    for step in breakdown.steps:
        critical[step.leg.job] += step.length
    found = []
    for query, jobs in grouped.items():
        stages = {it: history.stages[it] for job in jobs.values() for it in job.stage_ids}.values()
        attempts = [attempt for stage in stages for attempt in stage.attempts if attempt.job_id in jobs]
        launches = (launch for attempt in attempts for launch in attempt.launches)
        start = min(job.submitted for job in jobs.values())
        statuses = (
            status_word(job.status, recorded=history.is_recorded) for job in jobs.values() if job.status != "succeeded"
        )
        found.append(
            Query(
                query,
                history.names.queries[query],
                sorted(map(history.job_label, jobs)),
                sorted({history.stage_label(attempt.info) for attempt in attempts}),
                next(statuses, "succeeded"),
                start / SECOND,
                max(start, min(max(job.finished for job in jobs.values()), breakdown.end)) / SECOND,
                sum(critical[job] for job in jobs.values()) / SECOND,
                sum(max(0, min(each.ended, breakdown.end) - each.started) for each in launches) / SECOND,
            )
        )
    return sorted(found, key=lambda query: query.start - query.end)
