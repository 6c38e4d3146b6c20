"""Which faults a search may add."""

from collections.abc import Collection
from dataclasses import dataclass

from sparksim.scenario.faults import ODDS
from sparksim.support.errors import InputError, quoted, suggest

KINDS = dict(sorted(ODDS.items(), key=lambda kind: kind[1].rank))


@dataclass(frozen=True)
class Faults:
    """The kinds that may be added to one example, and at most how many of each group."""

    kinds: Collection[str] = tuple(KINDS)
    task_failures: int = 6
    fetch_failures: int = 4
    # Of executors or hosts, in any way.
    losses: int = 3
    delays: int = 4
    # Stragglers, killed tasks and cancellations.
    others: int = 6
    # Whether a loss may leave no executor.
    last_executor: bool = True

    def __post_init__(self) -> None:
        for kind in [self.kinds] if isinstance(self.kinds, str) else self.kinds:
            if kind not in KINDS:
                raise InputError(f"{quoted(kind)} is not a kind of fault; {suggest(kind, KINDS)}")

    def most(self, kind: str) -> int:
        """The budget of this kind's group."""
        if kind == "out_of_memory" and not self.last_executor:  # it strikes wherever its task runs
            return 0
        return int(getattr(self, KINDS[kind].group)) if kind in self.kinds else 0

    def describe(self) -> str:
        groups: dict[str, list[str]] = {}
        for kind in filter(self.most, KINDS):
            groups.setdefault(KINDS[kind].group, []).append(kind)
        parts = [f"up to {self.most(kinds[0])} {' or '.join(kinds)}" for kinds in groups.values()]
        if "losses" in groups and not self.last_executor:
            parts.append("never the last executor")
        return "; ".join(parts) or "none"


ALL_FAULTS = Faults()
# What Spark's default settings should survive.
SURVIVABLE = Faults(("fail_task", "kill_executor", "delay"), task_failures=2, losses=1, last_executor=False)
