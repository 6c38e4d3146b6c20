"""A sweep's page."""

from sparksim.report import sweep_page
from sparksim.sweep import sweep
from tests.workbench.analysis.runs import scenario

BLACK = "#000000"


def test_a_sweep_plots_time_and_cost(visit):
    source = scenario({"work": {"partitions": 8, "time": 450}})
    runs = sweep(source, {"executors": [1, 2, 4], "cores": [1, 2]}, 2, workers=1).to_dict()["runs"]
    page = visit(sweep_page("work", runs))
    assert page.hover("#time", 0.95, 0.5).splitlines() == [
        "executors=4",
        "cores=1: 15min, 1 core-hours, 100.0% slower than the fastest",
        "cores=2: 7min 30s, 1 core-hours, the fastest",
    ]
    assert "executors=1" in page.hover("#cost", 0.05, 0.5)
    assert [row["Makespan"] for row in page.table("#points")] == [f"{n:.1f}min" for n in (60, 30, 30, 15, 15, 7.5)]


def test_the_cheapest_choice_that_meets_the_deadline_is_marked(visit):
    """Six tasks of an hour. One executor is too slow, and four or nine stand partly idle, so three cost least."""
    source = scenario({"work": {"partitions": 6, "time": 3600}})
    swept = sweep(source, {"executors": [1, 3, 4, 9]}, workers=1, price=0.5, deadline="150min")
    page = visit(sweep_page("work", swept.to_dict()["runs"], budget=swept.budget))
    assert [list(row.values()) for row in page.table("#points")] == [
        ["1", "360.0min", "300.0min", "+500.0%", "3.00", "misses the deadline"],
        ["3", "120.0min", "60.0min", "+100.0%", "3.00", "the cheapest that meets the deadline"],
        ["4", "120.0min", "60.0min", "+100.0%", "4.00", ""],
        ["9", "60.0min", "0.0min", "+0.0%", "4.50", ""],
    ]
    assert page.text("#points .marked td") == "3"
    assert page.text("#cheapest") == swept.deadline_verdict
    # The axes run from 0.5 to 9.5 executors, and to 8% above the highest cost. The ring's radius is 10 pixels.
    above = 10 / page.page.locator("#cost .u-over").bounding_box()["height"]
    tops = [page.colour("#cost", (n - 0.5) / 9, 1 - cost / 4.86 - above) for n, cost in ((3, 3), (4, 4))]
    assert [top == BLACK for top in tops] == [True, False]


def test_a_run_that_fails_early_is_not_the_fastest(visit):
    runs = [
        {"settings": {"executors": n}, "seed": 0, "makespan": time, "core_seconds": 1.0, "failed_jobs": failed}
        for n, time, failed in ((1, 5.0, 1), (2, 30.0, 0), (3, 20.0, 0))
    ]
    page = visit(sweep_page("work", runs))
    page.page.get_by_role("button", name="Behind, %").click()
    page.page.get_by_role("button", name="Behind, %").click()
    rows = page.table("#points")
    assert [(row["executors"], row["Behind, %"][1:]) for row in rows] == [("3", "0.0%"), ("2", "50.0%"), ("1", "")]


def test_a_sweep_in_which_no_run_gave_a_result(visit):
    page = visit(sweep_page("none", [{"settings": {}, "seed": 0, "makespan": None, "error": "it broke"}]))
    assert "1 run gave no result" in page.text("#points")
