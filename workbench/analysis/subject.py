"""What is being explained, and changes to it as the command line would make them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from sparksim.scenario import Pool, Scenario, override
from sparksim.scenario.overrides import parse_conf


@dataclass(frozen=True)
class Change:
    executors: int | None = None
    cores: int | None = None
    conf: Mapping[str, str] = field(default_factory=dict)
    seed: int | None = None
    # Pools to give `mode: FAIR`. No option does that: it is an edit to the scenario, or to fairscheduler.xml.
    fair_pools: tuple[str, ...] = ()

    @classmethod
    def parse(cls, executors: int | None, cores: int | None, conf: Iterable[str] | None, seed: int | None) -> Self:
        return cls(executors, cores, parse_conf(conf or ()), seed)

    def __str__(self) -> str:
        counts = {"executors": self.executors, "cores": self.cores, "seed": self.seed}
        flags = [f"--{name} {value}" for name, value in counts.items() if value is not None]
        flags += [f"--conf {key}={value}" for key, value in self.conf.items()]
        return " ".join(flags + [f"pools.{pool}.mode: FAIR" for pool in self.fair_pools])

    def then(self, later: "Change") -> Self:
        """Both on one command line, where the later option wins."""
        given = {name: value for name, value in vars(later).items() if value not in (None, ())}
        given["conf"] = {**self.conf, **later.conf}
        return replace(self, **given)


@dataclass(frozen=True)
class Subject:
    source: Scenario
    # The user's own options, which every trial keeps.
    options: Change = field(default_factory=Change)
    # For an event log: the seconds by which its unchanged replay misses the time with a job running.
    replay_miss: float | None = None

    @property
    def is_log(self) -> bool:
        return self.replay_miss is not None

    def scenario(self, change: Change | None = None, notify: Callable[[str], object] = lambda _: None) -> Scenario:
        """Exactly what `run`, or for a log `replay`, would simulate if given these options."""
        every = self.options.then(change) if change else self.options
        apply: Callable[..., Scenario] = override
        if self.is_log:
            from sparksim.eventlog.whatif import what_if as apply
        changed = apply(
            self.source, executors=every.executors, cores=every.cores, conf=every.conf, seed=every.seed, notify=notify
        )
        if not every.fair_pools:
            return changed
        pools = dict(changed.pools or {})
        for name in every.fair_pools:
            pools[name] = pools.get(name, Pool()).model_copy(update={"mode": "FAIR"})
        return changed.replace(pools=pools)
