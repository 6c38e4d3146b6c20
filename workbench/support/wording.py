"""Figures in words, for the terminal and the report alike."""

from collections.abc import Callable, Iterable

LOWER_BOUND = (
    'A figure marked "at least" waits for tasks that never finished in the log, so their full time is not known.'
)
# Each unit of time, its seconds, and how many of it are written before the next takes over.
_UNITS = ("s", 1, 1000), ("min", 60, 600), ("h", 3600, 100)


def bounded(figure: str, at_least: bool) -> str:
    return f"at least {figure}" if at_least else figure


def duration(seconds: float) -> str:
    for unit, size, below in _UNITS:
        if abs(seconds) < size * below:
            digits = 6 if abs(seconds) < 0.001 else 3 if unit == "s" else 1
            return f"{seconds / size:.{digits}f}".rstrip("0").rstrip(".") + unit
    return f"{seconds / 86400:,.1f}d" if abs(seconds) < 1e4 * 86400 else f"{seconds / (365.25 * 86400):.3g}y"


def in_one_unit(column: Iterable[float | None], *, signed: bool = False) -> Callable[[float], str]:
    """Writes a column's times in the unit and with the decimals that suit its largest, so that they line up."""
    largest = max((abs(each) for each in column if each), default=0)
    unit, size, _ = next((each for each in _UNITS if largest < each[1] * each[2]), _UNITS[-1])
    digits = 3 if 0 < largest < 1 else 2 if 0 < largest < 10 or unit == "h" else 1
    least = 10**-digits

    def write(seconds: float) -> str:
        value = seconds / size
        if signed:
            return f"{value:+,.{digits}f}{unit}" if round(value, digits) else f"{0:.{digits}f}{unit}"
        return f"<{least:g}{unit}" if 0 < value < least / 2 else f"{value:,.{digits}f}{unit}"

    return write


def rough(seconds: float) -> str:
    """With no more digits than a prediction deserves."""
    return duration(float(f"{seconds:.3g}"))


def span_of(low: float, high: float | None) -> str:
    return bounded(rough(low), True) if high is None else f"{rough(low)} to {rough(high)}"


def data_size(count: float) -> str:
    """In powers of 1,000."""
    for unit in ("B", "kB", "MB", "GB", "TB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:,.1f} PB"


def signed_duration(seconds: float) -> str:
    rounded = round(seconds, 3) + 0.0
    return "+" * (rounded > 0) + duration(rounded)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def core_hours(core_seconds: float) -> str:
    hours = core_seconds / 3600
    return f"{hours:,.0f}" if hours >= 100 else f"{hours:.3g}" if hours >= 0.001 or not hours else f"{hours:.5f}"
