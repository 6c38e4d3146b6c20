"""A change that is worth simulating, and what a remedy looks at to propose one."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from sparksim.analysis.breakdown import Breakdown, Cause, Shares
from sparksim.analysis.history import History
from sparksim.analysis.occupancy import Level
from sparksim.analysis.records import Attempt
from sparksim.analysis.subject import Change
from sparksim.policies import Master, SparkConf
from sparksim.policies.conf import Setting
from sparksim.scenario.values import as_text

Values = Mapping[Setting[Any], object]

_NOTABLE = 0.01  # of the makespan


class Candidate(NamedTuple):
    # Candidates of one family are alternatives, of which only the best is advised. The plainest comes first.
    family: str
    summary: str
    change: Change
    assumes: tuple[str, ...] = ()
    # A change that is worth its risk only if it lets a job succeed.
    last_resort: bool = False
    # A change that is only meant to cost less. If it does more, that is luck or a side effect.
    thrifty: bool = False

    def then(self, other: "Candidate") -> "Candidate":
        """Both at once."""
        summary = f"{self.summary}; {other.summary[0].lower()}{other.summary[1:]}"
        assumes = tuple(dict.fromkeys(self.assumes + other.assumes))
        return Candidate(
            "combination", summary, self.change.then(other.change), assumes, thrifty=self.thrifty and other.thrifty
        )


class Evidence:
    """The simulated run that changes are tried on."""

    def __init__(self, history: History, breakdown: Breakdown) -> None:
        self.history = history
        self.breakdown = breakdown
        self.scenario = history.scenario
        self.is_log = self.scenario.cluster.recorded  # or was imported from one
        self.conf = history.conf
        self.master = Master.parse(self.scenario.cluster.master)
        self.failing = any(job.status in ("failed", "stuck") for job in history.jobs.values())
        self.executors = list(history.executors.values())
        self.most_executors = max(Level((each.added, each.removed, 1) for each in self.executors).values)
        self.most_slots = max(Level((each.added, each.removed, each.slots) for each in self.executors).values)
        self.declined = {each.cause for attempt in history.attempts.values() for each in attempt.declines}

    @cached_property
    def on_path(self) -> dict[Attempt, Shares]:
        """Each stage attempt's part of the critical path."""
        found: dict[Attempt, Shares] = defaultdict(Shares)
        for step in self.breakdown.steps:
            if step.leg.attempt:
                found[step.leg.attempt].update(step.shares)
        return found

    def is_notable(self, time: float) -> bool:
        return time > _NOTABLE * self.breakdown.shares.total()

    def shows(self, cause: Cause) -> bool:
        return self.is_notable(self.breakdown.shares[cause])

    def with_values(self, values: Values, conf: SparkConf | None = None) -> Change:
        """Sets those that differ from the run's."""
        now = conf or self.conf
        texts = {setting: as_text(value) for setting, value in values.items()}
        return Change(conf={each.key: text for each, text in texts.items() if each.parse(text) != now.get(each)})

    def at_most(self, values: Values, conf: SparkConf | None = None) -> Change:
        """Lowers those that are higher in the run. One that is unset has no limit."""
        now = conf or self.conf
        higher = (each for each in values if now.get(each) is None or now[each] > each.parse(as_text(values[each])))
        return self.with_values({each: values[each] for each in higher}, now)


Propose = Callable[[Evidence], Iterator[Candidate]]


class Remedy(NamedTuple):
    """The changes that are proposed if a run shows a symptom, and the settings that they may touch."""

    symptom: str
    settings: tuple[Setting[Any], ...]
    propose: Propose


def treats(symptom: str, *settings: Setting[Any]) -> Callable[[Propose], Remedy]:
    return lambda propose: Remedy(symptom, settings, propose)
