"""The page in Firefox, and in a notebook."""

import pytest
from nbconvert import HTMLExporter
from nbformat import v4

import sparksim
from sparksim.report import notebook_frame
from tests.workbench.report.firefox import FIREFOX, firefox
from tests.workbench.report.samples import twenty_jobs

ARROW_RIGHT = "\ue014"


@pytest.mark.skipif(FIREFOX is None, reason="needs Firefox on PATH")
def test_firefox_draws_the_page_and_answers_the_pointer_and_the_keys(tmp_path):
    path = tmp_path / "page.html"
    path.write_text(twenty_jobs(), encoding="utf-8")
    with firefox(tmp_path / "profile") as tab:
        tab.open(path)
        assert tab.text("#window").startswith("Showing 0s to 21s")
        pixel = "document.querySelector('.tasks canvas').getContext('2d').getImageData(115, 8, 1, 1).data.join()"
        assert tab.evaluate(pixel) == f"{0x88},{0xCC},{0xEE},255"
        tab.point(".tasks .u-over")
        assert tab.text("#tooltip").startswith("Task 10 ")
        tab.point("#costliest-jobs tbody tr:nth-child(2)", click=True)
        assert tab.text("#window").startswith("Showing 1.95s to 3.05s")
        tab.point("#costliest-jobs th", click=True)
        assert tab.text("#costliest-jobs td") == "19"
        tab.point(".tasks .u-over", click=True)
        tab.press(ARROW_RIGHT)
        tab.press(ARROW_RIGHT)
        assert tab.text("#tooltip").startswith("Task 2 ")
        # Firefox restores controls on a reload, as well as after Back.
        tab.point("#position", click=True)
        tab.reload()
        assert tab.text("#message p").startswith(f"Message {tab.evaluate('byId(`position`).valueAsNumber') + 1} of")
        assert tab.problems == []


def test_a_notebook_shows_a_result_and_an_explanation_that_answer_in_their_frames(visit):
    values = sparksim.run("rides"), sparksim.explain("one-executor")
    outputs = (v4.new_output("execute_result", {"text/html": each._repr_html_()}) for each in values)
    notebook = v4.new_notebook(cells=[v4.new_code_cell(outputs=[output]) for output in outputs])
    # JupyterLab's own markup and styles, without the scripts that it would fetch.
    html, _ = HTMLExporter(require_js_url="data:,", mathjax_url="data:,").from_notebook_node(notebook)
    page = visit(html, height=700).page
    result, explanation = (page.frame_locator(".jp-RenderedHTML iframe").nth(i) for i in (0, 1))
    assert result.locator("#window").text_content().startswith("Showing 0s to 3s")
    assert explanation.locator("#window").text_content().startswith("Showing 0s to 14s")
    assert result.locator(".tasks .u-over").bounding_box()["width"] > 900
    explanation.locator("#costliest-stages tbody tr").first.click()
    assert not explanation.locator("#window").text_content().startswith("Showing 0s to 14s")
    chart = explanation.locator(".tasks .u-over")
    box = chart.bounding_box()
    assert 0 <= box["y"] < box["y"] + box["height"] <= 700
    chart.press("ArrowRight")
    assert explanation.locator("#tooltip").inner_text().startswith("Task ")


def test_a_page_cannot_leave_its_frame():
    assert notebook_frame('"><img>').count("<") == 2
