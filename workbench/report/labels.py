"""What the page says beside a stage's or a job's id."""

from dataclasses import dataclass, field

from sparksim.analysis.history import History
from sparksim.eventlog.names import LogNames


@dataclass(frozen=True)
class Labels:
    names: LogNames = field(default_factory=LogNames)
    # Then a name such as `stage-45` was made up, from the log's id.
    from_log: bool = False

    @classmethod
    def of(cls, history: History) -> "Labels":
        return cls(history.names, history.scenario.cluster.recorded)

    def stage(self, number: int, rdd: str) -> str:
        return _joined(self._own("stage", number, rdd), str(self.names.stage(rdd)))

    def job(self, number: int | None, name: str) -> str:
        known = self.names.job(name)
        return _joined(
            self._own("job", number, name), "" if known.query is None else f"query {known.query}", str(known)
        )

    def _own(self, noun: str, number: int | None, name: str) -> str:
        prefix, _, logged = name.partition("-")
        if prefix == noun and logged == str(number):
            return ""
        return f"{logged} in the log" if self.from_log and prefix == noun and logged.isdecimal() else name


def _joined(*parts: str) -> str:
    return ", ".join(filter(None, parts))
