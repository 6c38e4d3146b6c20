"""A change to an exported log, against the same change to the scenario that it came from."""

import pytest

from benchmarks.what_if_accuracy import KINDS, compare, generate

# Their logs do not show all that a change depends on. docs/event-logs.md says what is missing.
PARTLY_SHOWN = ("Input locality", "A cancellation", "Threads with neither", "Jobs that arrive at random")


@pytest.mark.parametrize("kind", KINDS)
def test_a_what_if_on_an_export_agrees_with_its_scenario(tmp_path, kind):
    found = compare(generate(kind, seed=0), tmp_path)
    assert found["none"] == (pytest.approx(0, abs=0.01), True)
    if kind not in PARTLY_SHOWN:
        assert {change: each for change, each in found.items() if not each.close} == {}
