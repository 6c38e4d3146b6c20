import pytest

from tests.workbench.report.browser import CHROMIUM, Visit, chromium


@pytest.fixture(scope="package")
def browser():
    if CHROMIUM is None:
        pytest.skip("needs Chromium on PATH")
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
