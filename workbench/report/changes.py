"""Runs side by side: their totals, and each job before and after a change."""

import json
import shlex
from collections import Counter
from collections.abc import Mapping
from math import inf

from sparksim.analysis.account import RunKind
from sparksim.analysis.records import status_word
from sparksim.report.labels import Labels
from sparksim.report.tables import Column, Table, Zoom, figures, percent, times, words
from sparksim.scenario.changes import Changes
from sparksim.simulation.result import JobRow, Result, job_time
from sparksim.support.wording import core_hours, in_one_unit

_MOST_JOBS = 1000


def as_typed(changes: Changes) -> str:
    faults = (f"--fault {shlex.quote(json.dumps(fault, default=str))}" for fault in changes.faults)
    return " ".join(filter(None, (str(changes), *faults)))


def totals(runs: Mapping[str, Result]) -> Table:
    results = runs.values()
    bounds = [run.at_least for run in results]
    columns = [
        words("Run", map(str.capitalize, runs)),
        times("Makespan", (run.makespan for run in results), bounds),
        times("With a job running", map(job_time, results), bounds),
        figures("Core-hours", (run.core_seconds for run in results), core_hours, bounds),
        figures("Jobs", (len(run.jobs) for run in results)),
        figures("Tasks", (len(run.tasks) for run in results)),
    ]
    return Table("runs", "Each run", "", columns)


def job_changes(runs: Mapping[str, Result], labels: Labels) -> Table:
    """From the last run but one to the last. For a log both are simulated, so the model's own error cancels."""
    jobs = {name: _by_name(run) for name, run in runs.items()}
    *_, before, after = jobs.values()

    def gain(key: tuple[str, int]) -> float | None:
        old, new = _took(before.get(key)), _took(after.get(key))
        return None if old is None or new is None else round(new - old, 6)

    def weight(key: tuple[str, int]) -> float:
        """A job that ends otherwise matters more than any that takes longer."""
        statuses = {job and job.status for job in (before.get(key), after.get(key))}
        return inf if len(statuses) > 1 else abs(gain(key) or 0)

    every = before | after
    keys = sorted(every, key=weight, reverse=True)[:_MOST_JOBS]
    durations = [_took(own.get(key)) for own in jobs.values() for key in keys]

    def took(name: str) -> Column:
        own = [jobs[name].get(key) for key in keys]
        column = figures(name.capitalize(), map(_took, own), in_one_unit(durations), [runs[name].at_least] * len(own))
        for row, job in enumerate(own):
            if job and job.status != "succeeded":
                column.texts[row] = status_word(job.status, recorded=name == RunKind.RECORDED)
        return column

    def share(key: tuple[str, int]) -> float | None:
        change, old = gain(key), _took(before.get(key))
        return change / old if old and change is not None else None

    def zoom(key: tuple[str, int]) -> Zoom:
        spans = [(own[key], runs[name].end) for name, own in jobs.items() if key in own]
        ends = (end if job.finished is None else job.finished for job, end in spans)
        return Zoom(min(job.submitted or 0 for job, _ in spans), max(ends), after[key].stages if key in after else ())

    bounds = [[*runs.values()][-1].at_least] * len(keys)
    columns = [
        figures("Job", (every[key].id for key in keys), str),
        words("What", (labels.job(every[key].id, key[0]) for key in keys)),
        *map(took, runs),
        figures("Change", map(gain, keys), in_one_unit(durations, signed=True), bounds),
        figures("Change, %", map(share, keys), percent, bounds),
    ]
    aside = "the largest change first" + f", {len(keys):,} of {len(every):,}" * (len(keys) < len(every))
    return Table("job-changes", "Each job, before and after", aside, columns, [*map(zoom, keys)], folded=8)


def _by_name(run: Result) -> dict[tuple[str, int], JobRow]:
    """Ids follow the order of submission, which a change can alter. A name that repeats is counted off."""
    seen: Counter[str] = Counter()
    found = {}
    for job in run.jobs:
        seen[job.name] += 1
        found[job.name, seen[job.name]] = job
    return found


def _took(job: JobRow | None) -> float | None:
    return job.duration if job and job.status == "succeeded" else None
