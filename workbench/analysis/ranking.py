"""Many applications, ranked by what their best fixes would save."""

import gc
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from sparksim.analysis.explanation import explain
from sparksim.analysis.trial import Gain, Trial
from sparksim.eventlog.containers import looks_like_log
from sparksim.eventlog.listing import FoundLog, find_logs
from sparksim.eventlog.reader import read_log
from sparksim.simulation.budget import Budget
from sparksim.support.errors import InputError
from sparksim.support.locations import shown_location
from sparksim.support.parallel import Failure, run_all
from sparksim.support.spreadsheets import csv_text
from sparksim.support.wording import plural, signed_duration


class ScannedLog(NamedTuple):
    """The little that is kept of one application. The first figures are recorded, and the savings simulated."""

    log: str
    makespan: float | None = None
    core_hours: float | None = None
    cost: float | None = None
    failed_jobs: int | None = None
    # The best fix: in words, as options, and what it does.
    fix: str | None = None
    change: str | None = None
    effect: str | None = None
    # Negative where the fix takes longer, or costs more.
    saves: float | None = None
    saves_core_hours: float | None = None
    saves_cost: float | None = None
    warnings: tuple[str, ...] = ()
    error: str | None = None


@dataclass(frozen=True, repr=False)
class Ranking:
    title: str
    # The most to save first, and those that could not be read last.
    applications: list[ScannedLog]
    # The files that are no logs.
    skipped: list[str]
    price: float | None = None

    def __repr__(self) -> str:
        return f"<Ranking: {self.headline}>"

    @property
    def read(self) -> list[ScannedLog]:
        return [each for each in self.applications if each.error is None]

    @property
    def unread(self) -> list[ScannedLog]:
        return [each for each in self.applications if each.error is not None]

    def amount(self, hours: float | None) -> str:
        """Core-hours, or with a price what they cost."""
        return Budget(self.price).amount((hours or 0) * 3600)

    def changes(self, row: ScannedLog) -> tuple[str, str]:
        """What its fix does to the cost, and to the time."""
        hours = row.saves_core_hours or 0
        cost = ("-" if hours > 0 else "+" if hours else "") + self.amount(abs(hours))
        return (cost, signed_duration(-(row.saves or 0))) if row.fix else ("", "")

    @property
    def unit(self) -> str:
        return "core-hours" if self.price is None else "cost"

    @property
    def headline(self) -> str:
        used = sum(each.core_hours or 0 for each in self.read)
        saved = sum(max(0, each.saves_core_hours or 0) for each in self.read)
        spent = f"used {self.amount(used)} core-hours" if self.price is None else f"cost {self.amount(used)}"
        sentences = [f"{plural(len(self.read), 'application')} {spent}."] if self.read else []
        if saved and used:
            sentences.append(f"The fixes that lower the cost would save {self.amount(saved)} ({saved / used:.0%}).")
        elif self.read:
            sentences.append("No fix was found that lowers the cost.")
        if self.unread:
            sentences.append(f"{plural(len(self.unread), 'log')} could not be read.")
        return " ".join(sentences)

    def to_dict(self) -> dict[str, Any]:
        """What `scan --json` prints."""
        rows = [each._asdict() | {"warnings": [*each.warnings]} for each in self.applications]
        return {"headline": self.headline, "price": self.price, "applications": rows, "skipped": self.skipped}

    def to_csv(self) -> str:
        rows = ((each._asdict() | {"warnings": " ".join(each.warnings)}).values() for each in self.applications)
        return csv_text(ScannedLog._fields, rows)


def scan(
    source: str | os.PathLike[str],
    *,
    price: float | None = None,
    workers: int | None = None,
    address: str | None = None,
    progress: Callable[[int, int], None] | None = None,
    notify: Callable[[str], object] = lambda _: None,
) -> Ranking:
    """Explains every log in a folder or on a History Server. `price` is per core-hour; `address` a Dask scheduler's.

    `progress(done, total)` is called once the logs are listed, and after each.
    """
    price = Budget.of(price).price
    listing = find_logs(os.fspath(source))
    if progress:
        progress(0, len(listing.logs))
    scan_one = partial(_scan_one, price)
    results = run_all(
        scan_one, listing.logs, workers=workers, address=address, progress=progress, notify=notify, keep_going=True
    )
    rows = [
        ScannedLog(log.name, error=result.error) if isinstance(result, Failure) else result
        for log, result in zip(listing.logs, results, strict=True)
    ]
    rows.sort(key=lambda row: (row.error is not None, *_worth(row), -(row.core_hours or 0)))
    return Ranking(shown_location(source), rows, listing.strays, price)


def _worth(row: ScannedLog) -> tuple[float, bool, float]:
    """Core-hours saved come first. Where none can be, any fix goes before none, by the time that it saves."""
    return -max(0, row.saves_core_hours or 0), row.fix is None, -(row.saves or 0)


def _scan_one(price: float | None, log: FoundLog) -> ScannedLog:
    try:
        return _explained(price, log)
    except InputError as error:
        shown = shown_location(log.location)
        reason = str(error).removeprefix(f"{shown}: ").removeprefix(f"{shown.rpartition('/')[2]}: ")
        return ScannedLog(log.name, error=reason)
    except Exception as error:
        if isinstance(error, MemoryError) or isinstance(error.__cause__, MemoryError):
            raise  # a neighbour may have taken it, so the log is tried again alone
        # Its text could quote the log or the URL.
        return ScannedLog(log.name, error=f"sparksim failed on it with {type(error).__name__}; `explain` shows where")
    finally:
        gc.collect()  # a run is full of cycles, and would otherwise still be there when the next is read


def _explained(price: float | None, log: FoundLog) -> ScannedLog:
    if not looks_like_log(log.location):
        read_log(log.location)  # says what is wrong with it, where `explain` would take it for a scenario
    explanation = explain(log.location)
    result = explanation.result
    hours = round(result.held_core_seconds / 3600, 6)

    def priced(hours: float) -> float | None:
        return None if price is None else round(hours * price, 6)

    failed = sum(job.status == "failed" for job in result.jobs)
    warnings = tuple(map(str, explanation.warnings))
    row = ScannedLog(log.name, result.makespan, hours, priced(hours), failed, warnings=warnings)
    best = max(explanation.advice.kept if explanation.advice else (), key=_merit, default=None)
    if best is None:
        return row._replace(saves=0.0, saves_core_hours=0.0, saves_cost=priced(0))
    saved = _hours_saved(best)
    row = row._replace(fix=best.candidate.summary, change=best.change, effect=best.effect)
    return row._replace(saves=best.saves, saves_core_hours=saved, saves_cost=priced(saved))


def _hours_saved(trial: Trial) -> float:
    return round((trial.before.held - trial.after.held) / 3600, 6)


def _merit(trial: Trial) -> tuple[bool, float]:
    """A job has to succeed before its cost matters. Of fixes that save no core-hours, the advice's first wins."""
    return (True, 0) if trial.gain is Gain.SUCCESS else (False, max(0, _hours_saved(trial)))
