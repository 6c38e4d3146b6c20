"""Scenarios that a search turned up, as faults in the scheduler or in an invariant."""

from pathlib import Path

import pytest

from sparksim import Simulation
from sparksim.expectations import check_expectations
from sparksim.scenario import load_scenario


@pytest.mark.parametrize(
    "path", sorted((Path(__file__).parent / "regressions").glob("*.yaml")), ids=lambda path: path.stem
)
def test_it_keeps_the_invariants_and_its_expectations(path):
    simulation = Simulation(scenario := load_scenario(path))
    checks = check_expectations(scenario.expect, simulation.run())
    assert checks and [check for check in checks if not check.holds] == []
    assert not simulation.checker.defects
