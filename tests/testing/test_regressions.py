"""Scenarios that a search turned up, as faults in the scheduler or in an invariant."""

import pytest

from sparksim import Simulation
from sparksim.expectations import check_expectations
from sparksim.scenario import load_scenario
from tests.testing.support import HERE


@pytest.mark.parametrize("path", sorted((HERE / "regressions").glob("*.yaml")), ids=lambda path: path.stem)
def test_it_keeps_the_invariants_and_its_expectations(path):
    simulation = Simulation(scenario := load_scenario(path))
    checks = check_expectations(scenario.expect, simulation.run())
    assert checks and [check for check in checks if not check.holds] == []
    assert not simulation.checker.defects
