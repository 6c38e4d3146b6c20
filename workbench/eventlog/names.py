"""What a log's stages, jobs and queries are known by. Free text is here only if it was asked for."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

_LABEL_WIDTH = 60


class PartitionedBy(StrEnum):
    """What gave a stage its number of tasks."""

    REPARTITION = "repartition"
    COALESCE = "coalesce"
    SINGLE_PARTITION = "single_partition"
    ADAPTIVE = "adaptive"
    SQL_SHUFFLE = "sql_shuffle"
    SHUFFLE = "shuffle"
    FILES = "files"
    BLOCKS = "blocks"
    COLLECTION = "collection"
    # Spark's own look at an input's files or schema.
    LISTING = "listing"


class KnownAs(NamedTuple):
    call_site: str | None = None
    operators: tuple[str, ...] = ()
    # The id of the SQL execution that it belongs to.
    query: int | None = None
    description: str | None = None
    tables: tuple[str, ...] = ()

    def __str__(self) -> str:
        """Such as `count at App.scala:12: scan, aggregate`."""
        where = ", ".join(filter(None, (self.description and f'"{_cut(self.description)}"', self.call_site)))
        what = ", ".join(self.operators) + (f"; reads {_cut(', '.join(self.tables))}" if self.tables else "")
        return ": ".join(filter(None, (where, what.removeprefix("; "))))

    def to_dict(self) -> dict[str, Any]:
        return self._asdict() | {"operators": list(self.operators), "tables": list(self.tables)}


@dataclass(slots=True)
class LogNames:
    """Stages and jobs go by their names in the log's scenario, such as `stage-7`, which all its runs share."""

    stages: dict[str, KnownAs] = field(default_factory=dict)
    jobs: dict[str, KnownAs] = field(default_factory=dict)
    queries: dict[int, KnownAs] = field(default_factory=dict)
    partitioners: dict[str, PartitionedBy] = field(default_factory=dict)
    # The log has descriptions or table names, and they were left out.
    withheld: bool = False

    def stage(self, name: str) -> KnownAs:
        return self.stages.get(name, KnownAs())

    def job(self, name: str) -> KnownAs:
        return self.jobs.get(name, KnownAs())

    def to_dict(self) -> dict[str, Any]:
        groups: dict[str, dict[Any, KnownAs]] = {"stages": self.stages, "jobs": self.jobs, "queries": self.queries}
        return {kind: {str(key): it.to_dict() for key, it in group.items()} for kind, group in groups.items()}


def _cut(text: str) -> str:
    return text if len(text) <= _LABEL_WIDTH else f"{text[: _LABEL_WIDTH - 1]}…"
