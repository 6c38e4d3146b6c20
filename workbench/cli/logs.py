"""The steps that the commands which read an event log share."""

from sparksim.cli.console import warn
from sparksim.cli.missed import missed_faults
from sparksim.cli.running import play
from sparksim.eventlog.replay import Replay, replay_log
from sparksim.eventlog.whatif import what_if
from sparksim.scenario import Scenario
from sparksim.scenario.changes import Changes
from sparksim.scenario.notices import notices
from sparksim.simulation.result import Result


def open_replay(log: str, changes: Changes, *, what_if: bool, keep_log: bool = False) -> Replay:
    """Replays the log unchanged, and prints what is wrong with it or with the replay."""
    replay = replay_log(log, simulate_allocation=what_if, keep_log=keep_log, calibrate=changes.calibrate, run=play)
    for text in filter(None, (*replay.notes, replay.warning)):
        warn(text)
    return replay


def with_changes(scenario: Scenario, changes: Changes) -> Scenario:
    """Applies a what-if to a log's scenario, and prints any warnings that it brings."""
    if not changes:
        return scenario
    changed = what_if(scenario, changes, notify=warn)
    known = set(notices(scenario))
    for notice in notices(changed):
        if notice not in known and not notice.startswith("rdds."):  # the locations are guesses, not the user's
            warn(notice)
    return changed


def warn_of_missed_faults(changes: Changes, changed: Scenario, result: Result) -> None:
    """A log's clock starts with the application, so a time that was meant from the first job can strike nothing."""
    for text in missed_faults(changed.faults[: len(changes.faults)], result):
        warn(f"{text}; times count from the application's start, or from a job's with since_job")
