"""Two runs compared, in the terminal."""

from collections.abc import Iterator

from sparksim.analysis.comparing.comparison import RunComparison, StageDifference
from sparksim.cli.table import labelled, table
from sparksim.support.errors import printable
from sparksim.support.wording import plural, signed_duration

_STAGES_SHOWN = 5
# A part smaller than this share of all the changes gets no line of its own.
_WORTH_A_LINE = 0.02


def differences_text(compared: RunComparison) -> str:
    troubles = "".join(f"{trouble.capitalize()}. " for trouble in compared.troubles)
    opening = [
        f"old  {printable(compared.old.name)}",
        f"new  {printable(compared.new.name)}",
        *labelled("", troubles + compared.headline, 4, 0),
        f"The cost went from {compared.cost}.",
    ]
    return "\n\n".join("\n".join(lines) for lines in (opening, [*_causes(compared)], [*_stages(compared)]) if lines)


def _causes(compared: RunComparison) -> Iterator[str]:
    least = _WORTH_A_LINE * sum(map(abs, compared.causes.values()))
    large = {factor: seconds for factor, seconds in compared.causes.items() if abs(seconds) > least}
    rows = [(factor.label(seconds), signed_duration(seconds)) for factor, seconds in large.items()]
    if rest := round(compared.seconds - sum(large.values()), 3):
        rows.append(("all else", signed_duration(rest)))
    if rows:
        yield from table(("Why", ""), rows, right=(1,))


def _stages(compared: RunComparison) -> Iterator[str]:
    least = _WORTH_A_LINE * (abs(compared.between_stages) + sum(abs(stage.seconds) for stage in compared.stages))
    changed = [stage for stage in compared.stages if stage.seconds]
    shown = [stage for stage in changed[:_STAGES_SHOWN] if abs(stage.seconds) > least or stage is changed[0]]
    entries = [(stage.seconds, _title(stage), _reason(stage)) for stage in shown]
    if abs(compared.between_stages) > least:
        entries.append((compared.between_stages, "between stages", "the driver ran, and no task did"))
    entries.sort(key=lambda entry: -abs(entry[0]))
    if rest := changed[len(shown) :]:
        entries.append((sum(each.seconds for each in rest), f"{plural(len(rest), 'more stage')} (--json has all)", ""))
    indent = max((len(signed_duration(seconds)) for seconds, _, _ in entries), default=0) + 2
    yield from ["Where"] * bool(entries)
    for seconds, title, reason in entries:
        yield from labelled(signed_duration(seconds).rjust(indent - 2), title, 3, indent)
        yield from labelled("", reason, 2, indent) if reason else ()


def _title(stage: StageDifference) -> str:
    ids = [each.id for each in (stage.new, stage.old) if each]
    return f"stage {ids[0]}" + f" (was {ids[-1]})" * (ids[0] != ids[-1]) + f", {stage.name}" * bool(stage.name)


def _reason(stage: StageDifference) -> str:
    return f"{stage.cause.label(stage.seconds)}: {stage.evidence(stage.cause)}" if stage.cause else ""
