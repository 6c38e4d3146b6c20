"""What is being explained, and changes to it as the command line would make them."""

from collections.abc import Callable
from dataclasses import dataclass, field

from sparksim.policies import settings
from sparksim.policies.versions import Release
from sparksim.scenario import Pool, Scenario, override
from sparksim.scenario.changes import Changes


@dataclass(frozen=True)
class Change(Changes):
    """What advice may propose."""

    # Pools to give `mode: FAIR`. No option does that: it is an edit to the scenario, or to fairscheduler.xml.
    fair_pools: tuple[str, ...] = ()

    @property
    def sizes_cluster(self) -> bool:
        """Whether it says how many executors or cores there may be."""
        return self.executors is not None or self.cores is not None or settings.MAX_EXECUTORS.key in self.conf

    def clashes_with(self, other: "Change") -> bool:
        """Whether one of the two would undo part of the other."""
        differ = any(other.conf.get(key, text) != text for key, text in self.conf.items())
        keys = [*self.conf, *other.conf]
        is_fixed = self.executors is not None or other.executors is not None
        is_dormant = is_fixed and any(key.startswith("spark.dynamicAllocation.") for key in keys)
        return differ or is_dormant or (self.sizes_cluster and other.sizes_cluster)

    def __str__(self) -> str:
        return " ".join([super().__str__(), *(f"pools.{pool}.mode: FAIR" for pool in self.fair_pools)]).strip()


@dataclass(frozen=True)
class Subject:
    source: Scenario
    # The user's own options, which every trial keeps.
    options: Changes = field(default_factory=Changes)
    # For an event log: the seconds by which its unchanged replay misses the time with a job running.
    replay_miss: float | None = None
    # For an event log: the release of Spark that wrote it, which may lack a setting that the model has.
    release: Release | None = None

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
