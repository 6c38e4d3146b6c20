"""A prediction with its range, from a log or from the scenario that it gave."""

import os
from collections.abc import Iterable
from typing import Any, Unpack

from sparksim.eventlog.containers import looks_like_log
from sparksim.eventlog.replay import replay_log
from sparksim.eventlog.whatif import what_if
from sparksim.scenario import Scenario, load_scenario
from sparksim.scenario.changes import ChangeOptions, Changes
from sparksim.simulation.prediction import Prediction, prediction_of
from sparksim.simulation.result import Result
from sparksim.support.errors import InputError


def predict(
    source: Scenario | str | os.PathLike[str],
    *,
    faults: Iterable[Any] = (),
    pools: str | os.PathLike[str] | None = None,
    calibrate: Iterable[str | os.PathLike[str]] = (),
    workers: int | None = 1,
    **changes: Unpack[ChangeOptions],
) -> Prediction:
    """How long an event log's or an imported scenario's jobs would run with these changes, as `replay` says.

    `workers=None` puts long runs on all cores.
    """
    others = [os.fspath(other) for other in calibrate]
    if not isinstance(source, Scenario):
        if looks_like_log(location := os.fspath(source)):
            source, others = replay_log(location, simulate_allocation=True, calibrate=others).scenario, []
        else:
            source = load_scenario(location)
    if others:
        raise InputError("`calibrate` is for an event log, and this is a scenario")
    if not source.cluster.recorded:
        raise InputError("only a scenario from a log has a range; use `run` for any other")
    return _ranged(source, Changes.of(faults=faults, pools=pools, **changes), None, workers)


def prediction_for(
    scenario: Scenario, changes: Changes, result: Result, workers: int | None = None
) -> Prediction | None:
    """The range of a run that has been made. A scenario from a log has one if it is changed, now or on import."""
    changed = changes or scenario.doubts is not None
    return _ranged(scenario, changes, result, workers) if changed and scenario.cluster.recorded else None


def _ranged(scenario: Scenario, changes: Changes, result: Result | None, workers: int | None) -> Prediction:
    return prediction_of(scenario, lambda each: what_if(each, changes), result, workers=workers)
