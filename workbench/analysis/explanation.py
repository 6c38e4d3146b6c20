"""A run, with where its time went and what would help."""

import os
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from sparksim.analysis.advice import Advice, advise
from sparksim.analysis.breakdown import Breakdown
from sparksim.analysis.candidates import Candidates
from sparksim.analysis.highlights import Stretch, highlights, stretches
from sparksim.analysis.history import History
from sparksim.analysis.subject import Change, Subject
from sparksim.analysis.why import Why
from sparksim.messages import SECOND
from sparksim.scenario import Scenario, gallery, load_scenario
from sparksim.scenario.notices import notices
from sparksim.simulation import Simulation
from sparksim.simulation.result import Result
from sparksim.support.wording import LOWER_BOUND, bounded, core_hours, duration, plural

Play = Callable[[Simulation], Result]


@dataclass(repr=False)
class Explanation:
    title: str
    subject: Subject
    history: History
    result: Result
    # For an event log: what it says happened, and what the replay had to assume or could not read.
    recorded: Result | None = None
    replay_error: float = 0
    notes: Sequence[str] = ()
    warnings: list[str] = field(default_factory=list)
    # None until `try_changes` is called.
    advice: Advice | None = None

    def __repr__(self) -> str:
        causes = ", ".join(f"{cause} {time:g}s" for cause, time in self.breakdown.seconds.items() if time)
        return f"<Explanation: {self.result.makespan:g}s; {causes}>"

    @cached_property
    def breakdown(self) -> Breakdown:
        return Breakdown(self.history, self.result)

    @cached_property
    def why(self) -> Why:
        return Why(self.history, self.breakdown, self.result)

    @cached_property
    def critical_path(self) -> list[Stretch]:
        return stretches(self.history, self.breakdown)

    @cached_property
    def highlights(self) -> list[str]:
        return highlights(self.why, self.breakdown, self.result)

    @property
    def headline(self) -> str:
        result = self.result
        statuses = Counter(job.status for job in result.jobs)
        jobs = ", ".join(f"{plural(n, 'job')} {status}" for status, n in statuses.items()) or "no jobs"
        time, cost = (
            bounded(each, result.at_least) for each in (duration(result.makespan), core_hours(result.core_seconds))
        )
        text = f"{jobs}; makespan {time}; {cost} core-hours"
        if self.recorded:
            text += (
                f". This is a replay of a log that took {duration(self.recorded.makespan)}; "
                f"unchanged, it is off by {abs(self.replay_error):.1%} of the time with a job running."
            )
        return text

    def try_changes(self, workers: int | None = None, progress: Callable[[int, int], None] | None = None) -> Advice:
        candidates = list(Candidates(self.history, self.breakdown, is_log=self.subject.is_log))
        self.advice = advise(self.subject, self.result, candidates, workers=workers, progress=progress)
        return self.advice

    def to_dict(self) -> dict[str, Any]:
        """What `explain --json` prints."""
        advice = self.advice or Advice()
        savings = advice.savings
        data = {
            "makespan": self.result.makespan,
            "core_hours": round(self.result.core_seconds / 3600, 6),
            "at_least": self.result.at_least,
            "breakdown": self.breakdown.seconds,
            "advice": [trial.to_dict() for trial in savings],
            "other_advice": [trial.to_dict() for trial in advice.kept if trial not in savings],
            "rejected": [trial.to_dict() for trial in advice.rejected],
            "untried": advice.untried,
            "verdict": self.advice and advice.verdict,
            "least_saving": advice.noise,
            "highlights": self.highlights,
            "critical_path": [
                {
                    "start": each.since / SECOND,
                    "end": each.until / SECOND,
                    "job": each.job,
                    "stage": each.attempt and each.attempt.stage_id,
                    "stage_attempt": each.attempt and each.attempt.info.attempt,
                    "tasks": each.tasks,
                    "causes": {cause.value: time / SECOND for cause, time in each.shares.most_common()},
                }
                for each in self.critical_path
            ],
        }
        if self.recorded:
            data |= {"recorded_makespan": self.recorded.makespan, "replay_error": round(self.replay_error, 6)}
            data |= {"notes": list(self.notes)}
        return data

    def to_html(self) -> str:
        """One self-contained page."""
        from sparksim.report import explanation_page

        return explanation_page(self)

    def _repr_html_(self) -> str:
        from sparksim.report import notebook_frame

        return notebook_frame(self.to_html())


def explain(
    source: Scenario | str | os.PathLike[str],
    *,
    executors: int | None = None,
    cores: int | None = None,
    conf: Mapping[str, object] | None = None,
    seed: int | None = None,
    advice: bool = True,
    workers: int | None = 1,
) -> Explanation:
    """Runs a scenario, a scenario file or an event log, and explains it. `workers=None` tries changes on all cores."""
    options = Change(executors, cores, {key: str(value) for key, value in (conf or {}).items()}, seed)
    explanation = observe(source, options)
    if advice:
        explanation.try_changes(workers)
    return explanation


def observe(source: Scenario | str | os.PathLike[str], options: Change, play: Play = Simulation.run) -> Explanation:
    """Runs it with a history, and tries nothing yet."""
    from sparksim.eventlog.containers import looks_like_log

    if isinstance(source, Scenario):
        return _run(source.name or "scenario", Subject(source, options), play)
    location = os.fspath(source)
    is_bundled = location in gallery() and not os.path.isfile(location)  # noqa: PTH113
    if not is_bundled and looks_like_log(location):
        return _replay(location, options, play)
    warnings: list[str] = []
    scenario = load_scenario(location, notify=warnings.append)
    explanation = _run(scenario.name or location, Subject(scenario, options), play)
    explanation.warnings[:0] = warnings
    return explanation


def _run(title: str, subject: Subject, play: Play) -> Explanation:
    warnings: list[str] = []
    scenario = subject.scenario(notify=warnings.append)
    if not subject.is_log:
        warnings += notices(scenario)
    simulation = Simulation(scenario)
    history = History(simulation)
    result = play(simulation)
    return Explanation(title, subject, history, result, warnings=warnings + [LOWER_BOUND] * result.at_least)


def _replay(location: str, options: Change, play: Play) -> Explanation:
    from sparksim.eventlog.replay import job_time, replay_log

    unchanged = options == Change()
    histories: list[History] = []

    def play_with_history(simulation: Simulation) -> Result:
        histories.append(History(simulation))
        return play(simulation)

    # Recorded arrivals of executors would not answer to a change, so allocation is always simulated.
    replay = replay_log(location, simulate_allocation=True, run=play_with_history if unchanged else Simulation.run)
    subject = Subject(replay.scenario, options, round(job_time(replay.replayed) - job_time(replay.recorded), 6))
    title = replay.scenario.name or "event log"
    explanation = (
        Explanation(title, subject, histories[-1], replay.replayed) if unchanged else _run(title, subject, play)
    )
    explanation.recorded, explanation.replay_error, explanation.notes = replay.recorded, replay.error, replay.guesses
    explanation.warnings += [*replay.notes, *filter(None, [replay.warning])]
    return explanation
