"""The pages, driven in a browser."""

import re

import pytest

import sparksim
from sparksim import explain
from sparksim.report import notebook_frame, runs_page, sweep_page
from sparksim.scenario import gallery, load_scenario
from sparksim.sweep import sweep
from tests.workbench.analysis.runs import scenario
from tests.workbench.eventlog.planted import planted
from tests.workbench.eventlog.samples import Log, recorded
from tests.workbench.report.browser import CHROMIUM, Visit, chromium

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on PATH")

HOSTILE = "</script><img src=x onerror=alert(1)>"
FIRST_STAGE, SECOND_STAGE = "#88ccee", "#882255"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page. Whatever the test does there must raise no error and make no request."""
    visits = []

    def open_page(html, **options):
        path = tmp_path / f"{len(visits)}.html"
        path.write_text(html, encoding="utf-8")
        visits.append(Visit(browser, path, **options))
        return visits[-1]

    yield open_page
    for each in visits:
        each.page.close()
    assert [problem for each in visits for problem in each.problems] == []


def two_stages():
    """On one core: tasks 0 and 1 take 2s each, and then task 2 takes 4s."""
    rdds = {"maps": {"partitions": 2, "time": 2}, "sums": {"shuffle": "maps", "partitions": 1, "time": 4}}
    return explain(scenario(rdds)).to_html()


def shown(page):
    return [float(time) for time in re.findall(r"([0-9.]+)s", page.text("#window"))]


def test_tasks_are_painted_by_stage_and_described_on_hover(visit):
    page = visit(two_stages())
    assert [page.colour(".tasks", across, 0.2) for across in (0.2, 0.45, 0.9)] == [FIRST_STAGE] * 2 + [SECOND_STAGE]
    details = page.hover(".tasks", 0.4, 0.5)
    assert "Task 1 · stage 0.0 (maps)" in details
    assert "Ran for 2s, from 2s to 4s" in details
    assert "Waited 2s: 2s all slots busy" in details
    assert "Task 2 · stage 1.0 (sums)" in page.hover(".tasks", 0.9, 0.5)
    assert page.hover(".slots", 0.4, 0.5).splitlines()[1:] == ["slots in use: 1", "slots available: 1"]
    assert "4s all slots busy" in page.hover(".path", 0.9, 0.5)


def test_dragging_zooms_every_chart_and_a_double_click_undoes_it(visit):
    page = visit(two_stages())
    page.drag(".tasks", (0.625, 0.5), (0.875, 0.5))
    assert shown(page) == pytest.approx([5, 7], abs=0.05)
    assert page.colour(".tasks", 0.3, 0.2) == SECOND_STAGE
    assert "Task 2 " in page.hover(".tasks", 0.1, 0.5)
    assert page.hover(".slots", 0.01, 0.5).startswith("At 5.0")
    page.page.mouse.dblclick(*page.place(".tasks", 0.5, 0.5))
    assert shown(page) == [0, 8]


def test_the_wheel_and_the_buttons_zoom_and_pan(visit):
    page = visit(two_stages())
    page.page.click("#zoom-in")
    assert shown(page) == [2, 6]
    page.page.click("#pan-right")
    assert shown(page) == [3.6, 7.6]
    page.page.click("#zoom-reset")
    page.page.mouse.move(*page.place(".tasks", 0.25, 0.5))
    page.page.mouse.wheel(0, -120)
    page.page.locator("#window", has_not_text="Showing 0s").wait_for()
    since, until = shown(page)
    assert since + (until - since) / 4 == pytest.approx(2, abs=0.05)  # the moment under the pointer stays there


def test_a_crowded_timeline_zooms_in_on_lanes_too(visit):
    result = sparksim.run(scenario({"work": {"partitions": 1000}}, executors=100, cores=10))
    page = visit(runs_page("wide", {"simulated": result}))
    page.drag(".tasks", (0.2, 0.503), (0.8, 0.597))
    assert "Executor 51 on" in page.hover(".tasks", 0.5, 0.02)
    assert "Executor 60 on" in page.hover(".tasks", 0.5, 0.98)


def test_failures_copies_and_losses_are_marked(visit):
    faulty = visit(explain("executor-lost-reduce").to_html())
    for mark in ("failed", "executor lost", "recomputes lost output"):
        assert mark in faulty.text("#legend")
    assert "Ended with ExecutorLostFailure" in faulty.hover(".tasks", 2.2 / 7.2, 0.08)
    assert faulty.colour(".tasks", 2.5 / 7.2, 0.03) == "#000000"
    assert "Removed at 2.5s: crashed" in faulty.hover(".tasks", 0.9, 0.08)
    assert faulty.hover(".slots", 4 / 7.2, 0.5).splitlines()[1:] == ["slots in use: 2", "slots available: 4"]
    assert "--conf spark.shuffle.service.enabled=true" in faulty.text("#advice")
    assert "Recomputation" in faulty.text("#breakdown")
    copied = visit(explain("speculation").to_html())
    assert "speculative copy" in copied.text("#legend")
    assert "another copy finished first" in copied.hover(".tasks", 0.5, 0.9)


def test_the_stage_graph_shows_shuffles_and_skipped_stages_and_zooms_to_one(visit):
    page = visit(explain("skipped-stage").to_html())
    stages = page.page.locator("#graph .stage")
    assert (stages.count(), page.page.locator("#graph .shuffle").count()) == (4, 2)
    assert "skipped" in stages.filter(has_text="Stage 2").text_content()
    stages.filter(has_text="Stage 3").click()
    assert shown(page) == [3.9, 5]


def test_a_run_with_many_stages_is_graphed_a_job_at_a_time(visit):
    rdds = {"maps": {"partitions": 1}, "sums": {"shuffle": "maps", "partitions": 1}}
    page = visit(explain(scenario(rdds, jobs=[{"rdd": "sums", "repeat": 20}]), advice=False).to_html())
    page.page.select_option("#job", "7")
    assert [text[:8] for text in page.page.locator("#graph .stage").all_text_contents()] == ["Stage 14", "Stage 15"]


def test_the_messages_can_be_stepped_through(visit):
    page = visit(explain("rides").to_html())
    seen = []
    for _ in range(5):
        seen.append((page.text("#message h3"), page.page.locator("#message p").nth(1).text_content()))
        page.page.click("#next")
    assert seen == [
        ("JobSubmitted", "SparkContext → DAGScheduler"),
        ("SubmitTasks", "DAGScheduler → TaskScheduler"),
        ("ReviveOffers", "TaskScheduler → SchedulerBackend"),
        ("ResourceOffers", "SchedulerBackend → TaskScheduler"),
        ("LaunchTask", "TaskScheduler → SchedulerBackend"),
    ]
    for _ in range(2):
        page.page.locator("#sequence").press("ArrowUp")
    assert page.text("#sequence .current").startswith("ResourceOffers 4 free")


def test_a_logs_names_are_shown_as_text(visit, tmp_path):
    page = visit(explain(planted(tmp_path / "log", HOSTILE), advice=False, names=True).to_html())
    assert "sort-merge join" in page.text("#findings")
    for part in "#findings", "#queries":
        assert HOSTILE in page.text(part)
    assert HOSTILE in page.hover(".jobs", 0.6, 0.5)
    page.page.locator("#graph .stage").last.hover()
    assert HOSTILE in page.text("#tooltip")
    assert page.page.locator("img").count() == 0


def test_names_are_text_everywhere(visit):
    source = scenario(
        {HOSTILE: {"partitions": 2}, "<!--<script>": {"shuffle": HOSTILE, "partitions": 1}},
        executors=[{"id": "<b>x</b>", "host": HOSTILE}],
        jobs=[{"name": HOSTILE, "rdd": "<!--<script>", "pool": HOSTILE}],
        faults=[{"fail_task": "<!--<script>", "runs": "all", "after": 0.1}],
        name=HOSTILE,
    )
    page = visit(explain(source).to_html())
    assert page.text("h1") == HOSTILE
    assert HOSTILE in page.text("#why")
    assert HOSTILE in page.hover(".jobs", 0.5, 0.5)
    assert f"Executor <b>x</b> on {HOSTILE}" in page.hover(".tasks", 0.2, 0.5)
    assert HOSTILE in page.text("#message")
    assert page.page.locator("img").count() == 0
    row = {"settings": {HOSTILE: HOSTILE}, "seed": 0, "makespan": 1.0, "core_seconds": 1.0}
    swept = visit(sweep_page(HOSTILE, [row], notes=[HOSTILE]))
    assert HOSTILE in swept.hover("#time", 0.5, 0.5)
    assert swept.page.locator("img").count() == 0


def test_a_long_executor_id_fits_beside_its_lanes(visit):
    page = visit(explain(scenario({"work": {"partitions": 1}}, executors=[{"id": "WORKER-NUMBER-ONE"}])).to_html())
    page.page.evaluate(
        """() => {
            const draw = CanvasRenderingContext2D.prototype.fillText;
            CanvasRenderingContext2D.prototype.fillText = function (text, x, y, most = Infinity) {
                const left = x - Math.min(most, this.measureText(text).width);
                if (text.includes("WORKER")) window.leftEdge = this.getTransform().transformPoint({ x: left }).x;
                draw.apply(this, arguments);
            };
        }"""
    )
    page.drag(".tasks", (0.2, 0.5), (0.8, 0.5))
    assert page.page.evaluate("window.leftEdge") >= 0


def test_a_wait_is_split_by_its_causes(visit):
    """Task 0 takes host-1. The other slot is declined for 3s, and then both are busy until task 2 starts at 100s."""
    rdds = {"work": {"partitions": 3, "time": [100, 200, 300], "locations": "host-1"}}
    page = visit(explain(scenario(rdds, executors=2), advice=False).to_html())
    assert "Waited 100s: 98.5s all slots busy, 1.5s locality wait" in page.hover(".tasks", 0.9, 0.25)


def test_only_the_simulations_of_a_log_are_called_simulated(visit, tmp_path):
    log = Log(executors=1)
    log.tasks = 40
    log.simple_job(0, 0, 5000)
    page = visit(explain(log.save(tmp_path), cores=2, advice=False).to_html())
    assert page.page.locator("#panels h3").all_text_contents() == ["Recorded", "Replayed", "Changed"]
    logged, replayed, changed = (page.hover(".tasks", 0.5, 0.25, nth=nth) for nth in range(3))
    assert logged.startswith("Task 40 ")
    assert "simulation" not in logged
    assert "A simulation of the log, unchanged" in replayed
    assert "A simulation of the log, changed" in changed
    assert ("critical path" in logged, "critical path" in changed) == (False, True)


def test_a_log_and_its_replay_share_one_time_axis(visit):
    page = visit(explain(recorded("executor-lost-reduce")).to_html())
    assert page.page.locator("#panels h3").all_text_contents() == ["Recorded", "Replayed"]
    page.drag(".tasks", (0.25, 0.5), (0.5, 0.5))
    windows = page.page.evaluate("view.plots.map((plot) => [plot.scales.x.min, plot.scales.x.max, plot.bbox.left])")
    assert len(windows) == 6
    assert all(window == windows[0] for window in windows)
    assert windows[0][:2] == pytest.approx(shown(page), abs=0.001)


def test_a_sweep_plots_time_and_cost(visit):
    source = scenario({"work": {"partitions": 8, "time": 450}})
    runs = sweep(source, {"executors": [1, 2, 4], "cores": [1, 2]}, 2, workers=1).to_dict()["runs"]
    page = visit(sweep_page("work", runs))
    assert page.hover("#time", 0.95, 0.5).splitlines() == [
        "executors=4",
        "cores=1: 15min, 1 core-hours",
        "cores=2: 7min 30s, 1 core-hours",
    ]
    assert "executors=1" in page.hover("#cost", 0.05, 0.5)
    assert page.page.locator("#points tr").count() == 1 + 6


def test_a_sweep_in_which_no_run_gave_a_result(visit):
    page = visit(sweep_page("none", [{"settings": {}, "seed": 0, "makespan": None, "error": "it broke"}]))
    assert "1 run gave no result" in page.text("#points")


def test_a_notebook_shows_results_and_explanations_side_by_side(visit):
    cells = sparksim.run("rides")._repr_html_(), explain("one-executor")._repr_html_()
    page = visit(f"<!doctype html><link rel='icon' href='data:,'>{''.join(cells)}")
    result, explanation = (page.page.frame_locator("iframe").nth(i) for i in (0, 1))
    assert result.locator("#window").text_content().startswith("Showing 0s to 3s")
    assert explanation.locator("#window").text_content().startswith("Showing 0s to 14s")
    assert notebook_frame('"><img>').count("<") == 2


@pytest.mark.parametrize("name", ["barrier-never-starts", "idle-executors", "spot-losses", "task-retry"])
def test_odd_runs_open_cleanly_on_a_phone(visit, name):
    assert name in gallery()
    page = visit(explain(load_scenario(name), advice=False).to_html(), width=400, device_scale_factor=2)
    assert page.text("#window").startswith("Showing 0s")
    assert page.page.evaluate("document.documentElement.scrollWidth") <= 400


def test_a_run_with_nothing_in_it(visit):
    page = visit(explain(scenario({"work": {"partitions": 0}})).to_html())
    assert "The run took no time." in page.text("#breakdown")


def test_a_hundred_thousand_tasks_fit_in_ten_megabytes_and_still_answer(visit):
    time = {"lognormal": {"median": 2, "sigma": 0.5}}
    source = scenario({"work": {"partitions": 100_000, "time": time}}, executors=50, cores=8)
    html = explain(source, advice=False).to_html()
    assert len(html.encode()) < 10_000_000
    page = visit(html)
    assert page.hover(".tasks", 0.5, 0.5).startswith("Task ")
    assert "too many to draw" in page.text("#messages")
