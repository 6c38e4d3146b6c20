"""The steps that the commands which read an event log share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from sparksim.cli.console import warn
from sparksim.cli.missed import missed_faults
from sparksim.cli.running import play
from sparksim.eventlog.replay import Replay, replay_log
from sparksim.eventlog.whatif import what_if
from sparksim.policies import settings
from sparksim.scenario import Scenario
from sparksim.scenario.document import Document
from sparksim.scenario.notices import notices
from sparksim.scenario.overrides import parse_conf
from sparksim.simulation.result import Result
from sparksim.support.errors import InputError, quoted


def open_replay(log: str, *, what_if: bool, keep_log: bool = False) -> Replay:
    """Replays the log unchanged, and prints what is wrong with it or with the replay."""
    replay = replay_log(log, simulate_allocation=what_if, keep_log=keep_log, run=play)
    for text in filter(None, (*replay.notes, replay.warning)):
        warn(text)
    return replay


@dataclass(frozen=True)
class Changes:
    """A what-if, as the command line gives it."""

    executors: int | None
    cores: int | None
    conf: dict[str, str]
    faults: list[Any]
    seed: int | None

    @classmethod
    def parse(
        cls,
        executors: int | None,
        cores: int | None,
        conf: list[str] | None,
        pools: Path | None,
        faults: list[str] | None,
        seed: int | None,
    ) -> Self:
        fair = {settings.SCHEDULER_MODE.key: "FAIR", settings.ALLOCATION_FILE.key: str(pools)} if pools else {}
        return cls(executors, cores, fair | parse_conf(conf or ()), [_fault(text) for text in faults or ()], seed)

    def __bool__(self) -> bool:
        return bool(self.conf or self.faults) or (self.executors, self.cores, self.seed) != (None, None, None)

    @property
    def files(self) -> list[str]:
        return [path for key, path in self.conf.items() if key == settings.ALLOCATION_FILE.key]

    def apply(self, scenario: Scenario) -> Scenario:
        """Prints any warnings that the changes bring."""
        if not self:
            return scenario
        changed = what_if(scenario, **vars(self), notify=warn)
        known = set(notices(scenario))
        for notice in notices(changed):
            if notice not in known and not notice.startswith("rdds."):  # the locations are guesses, not the user's
                warn(notice)
        return changed

    def warn_of_missed_faults(self, changed: Scenario, result: Result) -> None:
        """A log's clock starts with the application, so a time that was meant from the first job can strike nothing."""
        for text in missed_faults(changed.faults[: len(self.faults)], result):
            warn(f"{text}; times count from the application's start, or from a job's with since_job")


def _fault(text: str) -> Any:
    braced = text if text.lstrip().startswith("{") else f"{{{text}}}"
    fault = Document(braced, f"--fault {quoted(text)}").data
    if not isinstance(fault, dict) or None in fault.values():
        raise InputError(f"--fault {quoted(text)}: write it as in a scenario, such as '{{kill_executor: 3, at: 90s}}'")
    return fault
