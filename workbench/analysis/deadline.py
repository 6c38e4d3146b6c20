"""The cheapest choice that meets a deadline."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import replace

from sparksim.analysis.bench import Bench
from sparksim.analysis.candidates import Candidate, Evidence
from sparksim.analysis.judge import Judge
from sparksim.analysis.remedies.capacity import resized, size_of
from sparksim.analysis.subject import Change
from sparksim.analysis.trial import SAME, Outcome, Trial
from sparksim.simulation.budget import Budget
from sparksim.support.parallel import Failure

_MOST_GROWTH = 8


class DeadlineSearch:
    """Looks among the unchanged run, the changes that were tried, and other sizes of cluster."""

    def __init__(self, bench: Bench, judge: Judge, budget: Budget, tried: Iterable[Candidate]) -> None:
        self._bench, self._judge, self._budget = bench, judge, budget
        self._choices = [Candidate("", "Change nothing", Change()), *tried]

    def add_sizes(self, run: Evidence, fix: Candidate | None) -> None:
        """Adds the smallest cluster that meets the deadline, as cost seldom falls when a cluster grows."""

        def meets(count: int) -> bool:
            self._choices.append(fix.then(resized(run, count)) if fix else resized(run, count))
            return self._meets(self._choices[-1])

        if size := size_of(run):
            # A larger cluster is tried only if this one is too slow, so a size that fails cannot hide those below.
            most = size if meets(size) else _MOST_GROWTH * size
            bisect_left(range(most + 1), True, lo=1, key=meets)

    @property
    def cheapest(self) -> Trial | None:
        """Of choices that cost about the same, the one with the fewest options."""
        meeting = [(each, outcome) for each, outcome in self._finished() if self._meets(each)]
        if not meeting:
            return None
        least = min(outcome.fair.held for _, outcome in meeting)
        alike = [pair for pair in meeting if pair[1].fair.held <= (1 + SAME) * least]
        choice, outcome = min(alike, key=lambda pair: (str(pair[0].change).count("--"), pair[1].fair.held))
        trial = Trial(choice, self._bench.before, outcome, budget=self._budget)
        self._judge.add_ranges([trial] * bool(choice.change))
        return replace(trial, objection=None)

    @property
    def fastest(self) -> float | None:
        return min((outcome.fair.makespan for _, outcome in self._finished()), default=None)

    def _finished(self) -> list[tuple[Candidate, Outcome]]:
        outcomes = zip(self._choices, self._bench.outcomes(each.change for each in self._choices), strict=True)
        return [(each, outcome) for each, outcome in outcomes if isinstance(outcome, Outcome) and _is_whole(outcome)]

    def _meets(self, choice: Candidate) -> bool:
        """On every seed, and under the same faults."""

        def in_time(outcome: Outcome | Failure) -> bool:
            return isinstance(outcome, Outcome) and _is_whole(outcome) and self._budget.allows(outcome.fair.makespan)

        [own] = self._bench.outcomes([choice.change])
        return in_time(own) and all(map(in_time, *self._bench.on_other_seeds([choice.change])))


def _is_whole(outcome: Outcome) -> bool:
    return not (outcome.fair.failed or outcome.at_least or outcome.drops_faults)
