"""What is being explained, and changes to it as the command line would make them."""

from collections.abc import Callable
from dataclasses import dataclass, field

from sparksim.scenario import Pool, Scenario, override
from sparksim.scenario.changes import Changes


@dataclass(frozen=True)
class Change(Changes):
    """What advice may propose."""

    # Pools to give `mode: FAIR`. No option does that: it is an edit to the scenario, or to fairscheduler.xml.
    fair_pools: tuple[str, ...] = ()

    def __str__(self) -> str:
        return " ".join([super().__str__(), *(f"pools.{pool}.mode: FAIR" for pool in self.fair_pools)]).strip()


@dataclass(frozen=True)
class Subject:
    source: Scenario
    # The user's own options, which every trial keeps.
    options: Changes = field(default_factory=Changes)
    # For an event log: the seconds by which its unchanged replay misses the time with a job running.
    replay_miss: float | None = None

    @property
    def is_log(self) -> bool:
        return self.replay_miss is not None

    def scenario(self, change: Change | None = None, notify: Callable[[str], object] = lambda _: None) -> Scenario:
        """Exactly what `run`, or for a log `replay`, would simulate if given these options."""
        every = Change().then(self.options).then(change or Change())
        apply: Callable[..., Scenario] = override
        if self.is_log:
            from sparksim.eventlog.whatif import what_if as apply
        changed = apply(self.source, every, notify=notify)
        if not every.fair_pools:
            return changed
        pools = dict(changed.pools or {})
        for name in every.fair_pools:
            pools[name] = pools.get(name, Pool()).model_copy(update={"mode": "FAIR"})
        return changed.replace(pools=pools)
