"""What a core-hour costs, and how long a run may take."""

from dataclasses import dataclass

from sparksim.scenario.values import parse_seconds
from sparksim.support.errors import InputError, quoted
from sparksim.support.wording import core_hours

_MOST_PRICE = 1e12


@dataclass(frozen=True)
class Budget:
    price: float | None = None  # of a core-hour, in any currency
    deadline: float | None = None  # the longest makespan, in seconds

    @classmethod
    def of(cls, price: float | None = None, deadline: float | str | None = None) -> "Budget":
        if price is not None and not 0 < price <= _MOST_PRICE:
            raise InputError(f"--price takes the cost of a core-hour, above 0, such as 0.05, not {quoted(price)}")
        try:
            seconds = None if deadline is None else parse_seconds(deadline)
        except ValueError as error:
            raise InputError(f"--deadline: {error}") from None
        if seconds == 0:
            raise InputError("--deadline takes a time above 0, such as 2h or 90min")
        return cls(price, seconds)

    def cost(self, core_seconds: float) -> float | None:
        return None if self.price is None else round(self.price * core_seconds / 3600, 9)

    def amount(self, core_seconds: float) -> str:
        """As money, or with no price as core-hours."""
        cost = self.cost(core_seconds)
        if cost is None:
            return core_hours(core_seconds)
        return f"{cost:,.2f}" if cost >= 1 else core_hours(cost * 3600)

    def spent(self, core_seconds: float) -> str:
        """The same, with its unit where it has one."""
        return self.amount(core_seconds) + " core-hours" * (self.price is None)

    def allows(self, makespan: float) -> bool:
        return self.deadline is None or makespan <= self.deadline
