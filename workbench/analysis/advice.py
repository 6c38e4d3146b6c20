"""Advice that was tried: each candidate change is simulated, and only a gain that stands clear of the noise is kept."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from sparksim.analysis.candidates import Candidate
from sparksim.analysis.subject import Change, Subject
from sparksim.analysis.trial import Gain, Outcome, Trial
from sparksim.simulation import Simulation
from sparksim.simulation.result import Result
from sparksim.support.errors import InputError
from sparksim.support.parallel import Failure, run_all
from sparksim.support.wording import duration, plural

# Up to this many tasks, trials run in this process and on more seeds.
SMALL_RUN = 2000
_SEEDS_SMALL, _SEEDS_LARGE = 5, 3
# The least gain worth a change: of the makespan, of one job's time, and of the core time.
_LEAST_SAVING, _LEAST_FOR_JOB, _LEAST_CORE_SAVING = 0.01, 0.25, 0.10
# How much longer the run may get in return for fewer core-hours.
_TOLERATED_DELAY = 0.02
# An alternative has to save this much more than a plainer one to be preferred.
_CLEARLY_BETTER = 1.05


@dataclass
class Advice:
    # The best of each family: those that let a job succeed, then those that shorten the run, one job or the bill.
    kept: list[Trial] = field(default_factory=list)
    rejected: list[Trial] = field(default_factory=list)
    # Changes that could not be simulated, each with the reason.
    untried: list[str] = field(default_factory=list)
    seeds: int = 1
    # The seconds that a saving had to exceed, and where that figure comes from.
    noise: float = 0
    noise_source: str = ""

    @property
    def savings(self) -> list[Trial]:
        """Those that shorten the run, by the seconds saved."""
        shorter = (t for t in self.kept if t.gain in (Gain.SUCCESS, Gain.MAKESPAN) and t.saves > self.noise)
        return sorted(shorter, key=lambda trial: -trial.saves)

    @property
    def verdict(self) -> str | None:
        """Said when no setting shortens the run."""
        gains = {trial.gain for trial in self.kept if trial.is_setting}
        if gains & {Gain.SUCCESS, Gain.MAKESPAN}:
            return None
        if any(trial.before.at_least for trial in self.rejected):
            return "The log does not show how long this run takes, so no setting can be shown to shorten it."
        if gains:
            return "No scheduler setting shortens the whole run."
        if {trial.gain for trial in self.kept} == {Gain.COST}:
            return "No scheduler setting helps. A smaller cluster would only cost less."
        return "No scheduler setting helps" + (", only the cluster's size does." if self.kept else ".")

    @property
    def method(self) -> str:
        tried = len(self.kept) + len(self.rejected)
        left = f" {plural(len(self.untried), 'change')} could not be simulated." if self.untried else ""
        if not tried:
            return left.strip() or "Nothing in this run suggests a change to try."
        checked = f", and each gain checked on {self.seeds} seeds" if self.kept else ""
        return (
            f"{tried} {'change was' if tried == 1 else 'changes were'} simulated{checked}. "
            f"A saving counts only above {duration(self.noise)}, {self.noise_source}.{left}"
        )


def advise(
    subject: Subject,
    result: Result,
    candidates: Sequence[Candidate],
    *,
    workers: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Advice:
    """Every figure is that of the subject's own seed, so the advised options reproduce it. Other seeds only veto."""
    small = len(result.tasks) <= SMALL_RUN
    simulate = partial(run_all, partial(_simulate, subject), workers=1 if small else workers, progress=progress)
    own_seed = subject.source.seed if subject.options.seed is None else subject.options.seed
    seeds = [Change(seed=own_seed + i) for i in range(1, _SEEDS_SMALL if small else _SEEDS_LARGE)]
    before, advice = Outcome.of(result), Advice(seeds=len(seeds) + 1)
    if not candidates:
        return advice
    outcomes = simulate([*seeds, *(candidate.change for candidate in candidates)])
    baselines = outcomes[: len(seeds)]
    finished = [each for each in (before, *baselines) if isinstance(each, Outcome)]
    makespans = [each.makespan for each in finished if each.succeeded.keys() == before.succeeded.keys()]
    advice.noise, advice.noise_source = max(
        (round(_LEAST_SAVING * before.makespan, 6), f"{_LEAST_SAVING:.0%} of the makespan"),
        (round(max(makespans) - min(makespans), 6), "the spread over seeds"),
        (abs(subject.replay_miss or 0), "the replay's own error"),
    )
    families: dict[str, list[Trial]] = {}
    for candidate, after in zip(candidates, outcomes[len(seeds) :], strict=True):
        if isinstance(after, Outcome):
            trial = _judge(Trial(candidate, before, after), advice)
            (advice.rejected if trial.objection else families.setdefault(candidate.family, [])).append(trial)
        else:
            advice.untried.append(f"{candidate.change}: {after.error}")
    while families:  # the best of each family has to hold on the other seeds, or the next takes its place
        leaders = [_best(trials) for trials in families.values()]
        reruns = iter(simulate([leader.candidate.change.then(seed) for leader in leaders for seed in seeds]))
        for leader in leaders:
            rivals = [trial for trial in families.pop(leader.candidate.family) if trial is not leader]
            held = [_holds(leader, baseline, next(reruns)) for baseline in baselines]
            if all(held):
                advice.kept.append(leader)
                for rival in rivals:
                    rival.objection = f"it does no better than {leader.change}"
                advice.rejected += rivals
            else:
                leader.objection = f"the gain is gone on {held.count(False)} of {advice.seeds} seeds"
                advice.rejected.append(leader)
                families |= {leader.candidate.family: rivals} if rivals else {}
    # A setting that lets a job succeed treats the cause, where a larger cluster only outruns it.
    advice.kept.sort(
        key=lambda t: (_rank(t), t.gain is Gain.SUCCESS and not t.is_setting, -t.worth(), not t.is_setting)
    )
    return advice


def _simulate(subject: Subject, change: Change) -> Outcome | Failure:
    known: list[str] = []
    side_effects: list[str] = []
    try:
        if subject.options:
            subject.scenario(notify=known.append)
        scenario = subject.scenario(change, side_effects.append)
    except InputError as error:
        return Failure(str(error))
    return Outcome.of(Simulation(scenario).run(), [note for note in side_effects if note not in known])


def _judge(trial: Trial, advice: Advice) -> Trial:
    before, after = trial.before, trial.after
    rescued = [job for job in before.unsuccessful if job in after.succeeded and trial.candidate.family != "fewer"]
    # A job that fails sooner shortens the run, and helps nobody.
    hollow = max(0.0, sum(time - after.unsuccessful.get(job, 0) for job, time in before.unsuccessful.items()))
    affordable = -trial.saves <= _TOLERATED_DELAY * before.makespan
    if broken := [name for name, run in before.succeeded if (name, run) not in after.succeeded]:
        trial.objection = f"job {broken[0]} would no longer succeed"
    elif any("left out" in note for note in after.side_effects):
        trial.objection = "it drops faults along with executors, so the two runs cannot be compared"
    elif rescued:
        trial.gain, trial.job = Gain.SUCCESS, rescued[0]
    elif trial.candidate.last_resort or not before.succeeded:
        trial.objection = "no more jobs succeed"
    elif after.at_least:
        trial.objection = f"the run takes at least {duration(after.makespan)}, and the log does not show how much more"
    elif trial.saves - hollow > advice.noise and not trial.candidate.change.fair_pools:
        trial.gain, trial.job = Gain.MAKESPAN, _job_sped_up(trial, 2 * trial.saves)
    elif trial.candidate.family == "sharing" and (job := _job_sped_up(trial, advice.noise)):
        trial.gain, trial.job = Gain.JOB, job
    elif affordable and after.core_seconds < (1 - _LEAST_CORE_SAVING) * before.core_seconds and not hollow:
        trial.gain = Gain.COST
    elif trial.saves > 0:
        within = f"is within {advice.noise_source}" if trial.saves <= advice.noise else "comes of failing sooner"
        trial.objection = f"its gain of {duration(trial.saves)} {within}"
    elif before.at_least:
        trial.objection = f"the run takes {duration(after.makespan)}, against at least {duration(before.makespan)}"
    else:
        trial.objection = f"the run takes {duration(-trial.saves)} longer" if trial.saves else "the run takes as long"
    return trial


def _job_sped_up(trial: Trial, least: float) -> tuple[str, int] | None:
    """The job that gains most, if that outweighs any delay to the run as a whole."""
    before, after = trial.before.succeeded, trial.after.succeeded
    job = max(before, key=lambda each: before[each] - after[each])
    gain = before[job] - after[job]
    return job if gain > max(least, _LEAST_FOR_JOB * before[job], -2 * trial.saves) else None


def _rank(trial: Trial) -> int:
    return list(Gain).index(trial.gain or Gain.COST)


def _best(trials: list[Trial]) -> Trial:
    kind = min(map(_rank, trials))
    alike = [trial for trial in trials if _rank(trial) == kind]
    top = max(trial.worth() for trial in alike)
    return next(trial for trial in alike if trial.worth() * _CLEARLY_BETTER >= top)


def _holds(trial: Trial, before: Outcome | Failure, after: Outcome | Failure) -> bool:
    """Whether the same kind of gain shows on another seed."""
    if isinstance(before, Failure) or isinstance(after, Failure) or before.succeeded.keys() - after.succeeded.keys():
        return False
    if trial.gain is Gain.SUCCESS or (trial.gain is Gain.JOB and trial.job not in before.succeeded):
        return trial.job in after.succeeded
    if before.succeeded.keys() != after.succeeded.keys():
        return True  # there it even lets a job succeed
    return Trial(trial.candidate, before, after, trial.gain, trial.job).worth() > 0
