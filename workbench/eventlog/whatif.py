"""What-if changes to a scenario that came from a log."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Unpack

from sparksim.scenario import Scenario, build_scenario
from sparksim.scenario import faults as f
from sparksim.scenario.arrivals import is_dynamic
from sparksim.scenario.changes import ChangeOptions, Changes
from sparksim.scenario.overrides import override
from sparksim.scenario.values import Notify, ignore


def what_if(
    scenario: Scenario,
    changes: Changes | None = None,
    /,
    *,
    faults: Iterable[Any] = (),
    pools: str | os.PathLike[str] | None = None,
    notify: Notify = ignore,
    **options: Unpack[ChangeOptions],
) -> Scenario:
    """A changed copy. `faults` are added, in the shape of the YAML. `notify` is told what else had to change."""
    changes = (changes or Changes()).then(Changes.of(faults=faults, pools=pools, **options))
    if not scenario.cluster.recorded:
        scenario = scenario.model_copy(update={"cluster": scenario.cluster.model_copy(update={"recorded": True})})
    scenario = override(scenario, replace(changes, calibrate=()), notify=notify)
    if added := list(changes.faults):
        # They go first, so that an error counts them as the user does.
        data = dict(scenario) | {"faults": [*added, *scenario.faults]}
        scenario = build_scenario(data, lambda _: "--fault")
        offer, losses = scenario.cluster.on_demand, sum(isinstance(fault, f.Loss) for fault in scenario.faults)
        if offer and not offer.grants and not is_dynamic(scenario) and losses <= isinstance(scenario.faults[0], f.Loss):
            # No replacement comes before the first fault, so an executor that the log lacks is a mistake.
            cluster = dict(scenario.cluster) | {"on_demand": None}
            build_scenario(data | {"cluster": cluster, "faults": added[:1]}, lambda _: "--fault")
    return scenario
