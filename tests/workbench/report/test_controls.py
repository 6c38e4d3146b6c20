"""The wheel, the keyboard and Back."""

import pytest

import sparksim
from sparksim.report import runs_page, sweep_page
from tests.workbench.analysis.runs import scenario
from tests.workbench.report.samples import twenty_jobs, two_stages


@pytest.fixture(scope="module")
def crowded():
    result = sparksim.run(scenario({"work": {"partitions": 1000}}, executors=100, cores=10))
    return runs_page("wide", {"simulated": result})


@pytest.mark.parametrize("turn", [-60, 60])
def test_the_wheel_scrolls_the_page_even_over_a_zoomed_chart(visit, turn):
    page = visit(two_stages(), height=500)
    page.page.click("#zoom-in")
    page.page.mouse.move(*page.place(".tasks", 0.5, 0.5))
    before = page.page.evaluate("scrollY")
    page.page.mouse.wheel(0, turn)
    page.page.wait_for_function(f"scrollY == {before + turn}", timeout=10_000)
    assert page.shown() == [2, 6]


def test_a_tall_stage_graph_leaves_the_wheel_to_the_page(visit):
    rdds = {f"input{n}": {"partitions": 1} for n in range(12)}
    rdds["all"] = {"shuffle": list(rdds), "partitions": 1}
    graph = visit(sparksim.explain(scenario(rdds), advice=False).to_html()).page.locator("#graph")
    assert graph.evaluate("(graph) => graph.scrollHeight - graph.clientHeight") == 0


def test_the_buttons_and_the_wheel_with_ctrl_zoom_and_pan(visit):
    page = visit(two_stages())
    page.page.click("#zoom-in")
    assert page.shown() == [2, 6]
    page.page.click("#pan-right")
    assert page.shown() == [3.6, 7.6]
    page.page.click("#zoom-reset")
    page.page.mouse.move(*page.place(".tasks", 0.25, 0.5))
    page.page.keyboard.down("Control")
    page.page.mouse.wheel(0, -120)
    page.page.locator("#window", has_not_text="Showing 0s").wait_for()
    since, until = page.shown()
    assert since + (until - since) / 4 == pytest.approx(2, abs=0.05)  # the moment under the pointer stays there


def test_a_box_zooms_in_on_lanes_and_zooming_out_brings_them_back(visit, crowded):
    page = visit(crowded)

    def executors():
        return [int(page.hover(".tasks", 0.5, down).split("Executor ")[1].split()[0]) for down in (0.004, 0.996)]

    page.drag(".tasks", (0.35, 0.503), (0.65, 0.597))
    assert executors() == [51, 60]
    page.page.click("#zoom-out")
    assert executors() == [46, 65]
    page.page.click("#zoom-out")
    assert (page.shown(), executors()) == ([0, 1], [1, 100])


def test_after_back_the_controls_agree_with_what_is_drawn(visit):
    page = visit(twenty_jobs())
    page.page.select_option("#job", "7")
    page.page.locator("#position").fill("99")
    page.page.goto("about:blank")
    page.page.go_back()
    page.painted()
    job, position = (int(page.page.input_value(control)) for control in ("#job", "#position"))
    assert page.text("#graph .stage text") == f"Stage {2 * job}"
    assert page.text("#message p").startswith(f"Message {position + 1} of")


def test_tab_reaches_every_chart_and_stage_and_shows_its_tooltip(visit):
    page = visit(two_stages())
    page.page.focus("#zoom-reset")
    assert [page.press("Tab").splitlines()[0] for _ in range(6)] == [
        "Job 0: sums",
        "Critical path, from 0s to 2s",
        "Task 0 · stage 0.0 (maps)",
        "At 0s",
        "Stage 0: maps",
        "Stage 1: sums",
    ]
    assert page.press("Escape") is None
    page.press("Enter")
    assert page.shown() == [3.6, 8]


def test_the_arrow_keys_go_from_task_to_task_and_keep_it_in_view(visit):
    """Each of two cores runs four tasks of 1s."""
    page = visit(runs_page("two", {"simulated": sparksim.run(scenario({"work": {"partitions": 8}}, cores=2))}))
    page.page.focus(".jobs .u-over")
    seen = [page.press(key).split()[1] for key in ("Tab", "ArrowLeft", "ArrowRight", "ArrowDown", "ArrowDown")]
    assert seen == ["0", "0", "2", "3", "3"]
    page.press("Enter")
    assert page.shown() == [0.95, 2.05]
    page.press("ArrowRight")
    assert "from 3s to 4s" in page.press("ArrowRight")
    assert page.shown() == [2.45, 3.55]
    page.press("0")
    assert page.shown() == [0, 4]
    page.press("Tab")
    assert page.press("ArrowRight").splitlines()[:2] == ["At 1s", "slots in use: 2"]


def test_the_arrow_keys_go_along_a_sweep(visit):
    runs = [{"settings": {"executors": n}, "seed": 0, "makespan": 8 / n, "core_seconds": 3600} for n in (1, 2)]
    page = visit(sweep_page("work", runs))
    page.page.focus("#time .u-over")
    assert page.press("ArrowRight").splitlines()[0] == "executors=2"
