"""What the page says before the timeline: findings, tables, losses and what-ifs."""

import re

import pytest

from sparksim import explain
from sparksim.report import runs_page
from sparksim.report.costliest import costliest
from sparksim.report.tables import MOST_ROWS
from sparksim.support.wording import in_one_unit
from tests.workbench.analysis.runs import scenario
from tests.workbench.cli.process import sparksim
from tests.workbench.eventlog.samples import ROOT, Log
from tests.workbench.report.samples import FIRST_STAGE, HOSTILE, SECOND_STAGE, twenty_jobs

FADED = "#cfd5db"


def side_by_side():
    """On four cores, `wide` runs three tasks of 10s beside `long`, with one of 12s. Then `both` takes 2s."""
    rdds = {
        "wide": {"partitions": 3, "time": 10},
        "long": {"partitions": 1, "time": 12},
        "both": {"shuffle": ["wide", "long"], "partitions": 1, "time": 2},
    }
    return explain(scenario(rdds, cores=4), advice=False).to_html()


def test_a_log_opens_with_its_findings_advice_and_costliest_query(visit):
    explanation = explain(ROOT / "tests/logs/sql/hot-key-unsplit.zstd", advice=False)
    page = visit(explanation.to_html())
    order = [each.get_attribute("id") for each in page.page.locator("main section").all()]
    assert order[:6] == ["findings", "advice", "breakdown", "costliest-queries", "costliest-jobs", "costliest-stages"]
    assert explanation.findings[0].summary in page.text("#findings li")
    assert page.table("#costliest-queries")[0]["Query"] == "2"
    slowest = page.table("#costliest-stages")[0]
    assert slowest["Stage"] == "18"
    assert "collect at Sql.scala:79: sort-merge join" in slowest["What"]
    page.page.locator("#findings button").first.click()
    assert page.hover(".tasks", 0.1, 0.05).split(" · ")[1].startswith("stage 18.0")


def test_stages_are_ranked_and_a_heading_sorts_them(visit):
    page = visit(side_by_side())
    assert [list(row.values())[1:] for row in page.table("#costliest-stages")] == [
        ["long", "1", "0.0s", "12.0s", "12.0s", "12.0s"],
        ["wide", "3", "0.0s", "10.0s", "0.0s", "30.0s"],
        ["both", "1", "12.0s", "2.0s", "2.0s", "2.0s"],
    ]
    orders = []
    for heading in ("Task time", "Task time", "What"):
        page.page.locator("#costliest-stages").get_by_role("button", name=heading).press("Enter")
        orders.append(" ".join(row["What"] for row in page.table("#costliest-stages")))
    assert orders == ["wide long both", "both long wide", "both long wide"]


def test_a_long_table_is_folded_and_sorted_as_a_whole(visit):
    page = visit(twenty_jobs())
    page.page.locator("#costliest-jobs").get_by_role("button", name="Start").click()
    assert [row["Job"] for row in page.table("#costliest-jobs")] == ["19", "18", "17", "16", "15"]
    page.page.locator("#costliest-jobs").get_by_text("Show all 20 rows").click()
    assert len(page.table("#costliest-jobs")) == 20


def test_a_job_with_no_end_in_the_log_took_at_least_so_long(tmp_path):
    log = Log(executors=1)
    log.stage(0, 1)
    log.job(0, 0, [0])
    log.simple_job(1, 0, 5000)
    jobs, _ = costliest(explain(log.save(tmp_path), advice=False).explained)
    assert next(column.texts for column in jobs.columns if column.heading == "Took") == ["at least 5.00s", "5.00s"]


def test_a_table_that_is_cut_keeps_the_leader_by_every_measure():
    """`brief` takes the least time of all, and has the most work."""
    rdds = {"slow": {"partitions": 1, "time": 2}, "brief": {"partitions": 4, "time": 1}}
    source = scenario(rdds, cores=4, jobs=[{"rdd": "brief"}, {"rdd": "slow", "repeat": MOST_ROWS, "at": 1}])
    *_, stages = costliest(explain(source, advice=False).explained)
    assert stages.size < MOST_ROWS
    assert stages.columns[1].texts[-1] == "brief"


@pytest.mark.parametrize("how", ["click", "Enter"])
def test_a_row_zooms_the_timeline_to_it_in_view_and_fades_the_rest(visit, how):
    page = visit(side_by_side(), height=500)
    row = page.page.locator("#costliest-stages tr", has_text="wide")
    row.click() if how == "click" else row.press(how)
    page.painted()
    assert page.shown() == [0, 11]
    assert page.is_in_view(".tasks")
    assert [page.colour(".tasks", 0.5, down) for down in (0.1, 0.9)] == [FIRST_STAGE, FADED]
    page.page.click("#zoom-reset")
    page.painted()
    assert page.colour(".tasks", 0.5, 0.9) == SECOND_STAGE


def test_every_loss_and_every_rerun_is_told(visit):
    page = visit(explain("spot-losses", advice=False).to_html())
    told = [(row["At"], row["What"]) for row in page.table("#setbacks")]
    assert [each for each in told if each[1].startswith("Executor")] == [
        (f"{at}.0s", f"Executor {n} on host-{n} was lost: pre-empted") for n, at in enumerate((15, 35, 55, 75), 1)
    ]
    again = [what.split()[1] for _, what in told if " again" in what and "tried" not in what]
    assert again == ["0.1", "1.1", "0.2", "1.2", "0.3", "1.3"]
    assert "executors 1, 2, 3 and 4" in page.text("#why")


def test_a_task_that_runs_again_is_marked_even_without_a_history(visit):
    """The first try fails after 1s, and the second runs from there to 5s."""
    source = scenario({"work": {"partitions": 1, "time": 4}}, faults=[{"fail_task": "work", "after": 1}])
    page = visit(runs_page("retry", {"simulated": explain(source, advice=False).result}))
    assert "rerun" in page.text("#legend")
    assert page.colour(".tasks", 0.202, 0.12) == "#000000"
    assert page.colour(".tasks", 0.002, 0.12) != "#000000"


def test_no_column_mixes_units(visit):
    """One job of 49.4 minutes on one core of two, and then one of 637.116s on both."""
    rdds = {"long": {"partitions": 1, "time": 2964}, "short": {"partitions": 2, "time": 637.116}}
    page = visit(
        explain(scenario(rdds, cores=2, jobs=[{"rdd": "long"}, {"rdd": "short", "at": 2964}]), advice=False).to_html()
    )
    assert [row["Took"] for row in page.table("#costliest-jobs")] == ["49.4min", "10.6min"]
    assert re.findall(r"[0-9.]+[a-z]+", page.text("#breakdown table")) == ["49.4min", "10.6min"]


@pytest.mark.parametrize(
    ("column", "written"),
    [
        ([2964, 1, 0], ["49.4min", "<0.1min", "0.0min"]),
        ([0.25, 0.004], ["0.250s", "0.004s"]),
        ([9, 0.5], ["9.00s", "0.50s"]),
        ([3600 * 1200, 1800], ["1,200.00h", "0.50h"]),
    ],
)
def test_a_column_takes_the_unit_of_its_largest_time(column, written):
    assert [*map(in_one_unit(column), column)] == written


def test_a_simulated_stage_says_which_of_the_log_it_is(visit, tmp_path):
    log = Log(executors=1)
    log.simple_job(45, 0, 5000)
    page = visit(explain(log.save(tmp_path), cores=2, advice=False).to_html())
    assert page.page.locator("#graph .stage text").all_text_contents()[:2] == ["Stage 0", "45 in the log"]
    assert "stage 0.0 (45 in the log)" in page.hover(".tasks", 0.5, 0.25, nth=2)
    assert "stage-45" not in page.text("#costliest-stages") + page.text("#legend") + page.text("#graph")


def test_messages_give_times_with_a_unit(visit):
    page = visit(explain(scenario({"work": {"partitions": 2, "time": 1.5}}), advice=False).to_html())
    fields = page.page.evaluate("DATA.sequence.messages.flatMap((message) => message.fields)")
    assert {"launch_time: 1.5s", "finish_time: 3s"} <= {*fields}
    assert [field for field in fields if "00000" in field] == []


def test_backticks_in_a_note_become_code_and_the_rest_stays_text(visit):
    result = explain("rides", advice=False).result
    page = visit(runs_page("rides", {"simulated": result}, [f"It pays once (`setup`) {HOSTILE} `{HOSTILE}`."]))
    assert page.text("#notes li") == f"It pays once (setup) {HOSTILE} {HOSTILE}."
    assert page.page.locator("#notes code").all_text_contents() == ["setup", HOSTILE]


def test_a_what_if_of_a_scenario_states_the_change_and_each_job_before_and_after(visit):
    rdds = {"wide": {"partitions": 4, "time": 10}, "one": {"partitions": 1, "time": 5}}
    source = scenario(rdds, jobs=[{"name": "small", "rdd": "one"}, {"name": HOSTILE, "rdd": "wide", "after": "small"}])
    page = visit(explain(source, cores=4, advice=False).to_html())
    assert page.text("#change") == "--cores 4"
    assert [row["Makespan"] for row in page.table("#runs")] == ["45.0s", "15.0s"]
    assert [list(row.values())[1:] for row in page.table("#job-changes")] == [
        [HOSTILE, "40.0s", "10.0s", "-30.0s", "-75.0%"],
        ["small", "5.0s", "5.0s", "0.0s", "+0.0%"],
    ]


def test_a_job_that_a_change_saves_is_not_called_slower(visit):
    page = visit(explain("spot-losses", executors=20, advice=False).to_html())
    [row] = page.table("#job-changes")
    assert row["Unchanged"] == "failed"
    assert not re.search("[0-9]", row["Change"])


def test_a_what_if_of_a_log_states_its_range_and_leads_to_the_changed_run(visit, tmp_path):
    log = Log(executors=1)
    log.stage(0, 2)
    log.job(0, 0, [0])
    log.run(0, 0, [(0, "1", 0, 10_000), (1, "1", 10_000, 20_000)])
    log.end(0, 20_000)
    path = tmp_path / "page.html"
    sparksim("replay", log.save(tmp_path), "--executors", 2, "--fault", "kill_executor: 1, at: 1h", "--html", path)
    page = visit(path.read_text(encoding="utf-8"), height=400)
    assert page.text("#change") == """--executors 2 --fault '{"kill_executor": "1", "at": "1h"}'"""
    assert re.match(r"Predicted: about 10s with a job running, likely [0-9.]+s to [0-9.]+s", page.text("#prediction"))
    [row] = page.table("#job-changes")
    assert [row[name] for name in ("Recorded", "Replayed", "Changed", "Change")] == [
        "20.0s",
        "20.0s",
        "10.0s",
        "-10.0s",
    ]
    page.page.click("#job-changes tbody tr")
    assert page.is_in_view(".tasks >> nth=2")
