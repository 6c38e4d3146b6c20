import json

import pytest

from sparksim.simulation.budget import Budget
from sparksim.sweep import Sweep, sweep
from sparksim.sweep.results import Run
from tests.workbench.analysis.runs import scenario
from tests.workbench.cli.process import sparksim
from tests.workbench.eventlog.samples import recorded


def runs(executors, times):
    return [Run({"executors": executors}, seed, t, 0, held_core_seconds=executors * t) for seed, t in enumerate(times)]


def test_the_median_the_95th_percentile_and_the_chance_of_missing():
    result = Sweep(runs(1, range(1, 101)) + runs(3, [10] * 95 + [200] * 5) + runs(9, [9] * 100), Budget(36, 80))
    assert [(each.median, each.p95, each.miss_chance) for each in result.points] == [
        *((50.5, 95, 0.2), (10, 10, 0.05), (9, 9, 0))
    ]
    assert (result.cheapest.settings, result.cheapest.cost) == ({"executors": 3}, pytest.approx(3 * 19.5 / 100))


@pytest.mark.parametrize("trouble", [{"finished": False}, {"at_least": True}, {"makespan": None, "error": "stuck"}])
def test_a_run_that_is_not_known_to_finish_is_late(trouble):
    result = Sweep([runs(1, [5])[0]._replace(**trouble)], Budget(deadline=60))
    assert (result.points[0].miss_chance, result.cheapest) == (1, None)
    assert result.deadline_verdict == "No choice is known to finish within the deadline of 60s."


def test_the_chance_of_missing_is_that_of_a_loss_within_the_task():
    faults = [{"preempt_executor": "any", "every": {"exponential": {"mean": 100}}}]
    source = scenario({"work": {"partitions": 1, "time": 50}}, cluster={"on_demand": True}, faults=faults)
    [point] = sweep(source, {}, seeds=200, deadline=50, workers=1).points
    assert point.miss_chance == pytest.approx(0.393, abs=0.1)  # 1 - exp(-50 / 100), within three standard errors
    assert point.median == 50 < point.p95


def test_a_log_is_swept_under_random_losses_through_import(tmp_path):
    fault = "{preempt_executor: any, every: {exponential: {mean: 20s}}}"
    (path := tmp_path / "spot.yaml").write_text(sparksim("import", recorded("w3-4cores"), "--fault", fault).stdout)
    flags = "--vary executors=4,8 --seeds 3 --price 2 --deadline 1h --workers 1 --json"
    data = json.loads(sparksim("sweep", path, *flags.split()).stdout)
    assert data["cheapest"]["cost"] == min(point["cost"] for point in data["points"])
    assert all(point["fastest"] < point["slowest"] for point in data["points"])
