"""Draws the README's picture again: python -m benchmarks.report_picture"""

import tempfile
from pathlib import Path

from sparksim import explain
from tests.workbench.report.browser import Visit, chromium

PICTURE = Path(__file__).parents[1] / "docs/report.png"
WIDTH = 1180


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        path = Path(folder, "report.html")
        path.write_text(explain("executor-lost-reduce").to_html(), encoding="utf-8")
        page = Visit(browser, path, WIDTH, 1200, device_scale_factor=1.5).page
        bottom = page.evaluate("document.querySelector('.slots').getBoundingClientRect().bottom")
        page.screenshot(path=PICTURE, full_page=True, clip={"x": 0, "y": 0, "width": WIDTH, "height": bottom + 8})
    print(f"wrote {PICTURE}")


if __name__ == "__main__":
    main()
