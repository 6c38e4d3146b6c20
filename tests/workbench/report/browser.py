"""Headless Chromium, found on PATH, and a page that remembers what went wrong in it."""

import re
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
_CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=_CHROMIUM_FLAGS)


class Visit:
    def __init__(self, browser, path, width=1280, height=900, **options):
        self.page = page = browser.new_page(viewport={"width": width, "height": height}, **options)
        # Console errors and warnings, uncaught exceptions, dialogs, and requests for anything but the page itself.
        self.problems = []
        url = path.resolve().as_uri()
        page.on("console", lambda message: message.type in ("error", "warning") and self.problems.append(message.text))
        page.on("pageerror", lambda error: self.problems.append(error.stack))
        page.on("dialog", lambda dialog: (self.problems.append(f"dialog: {dialog.message}"), dialog.dismiss()))
        page.on("request", lambda request: request.url != url and self.problems.append(f"request: {request.url}"))
        page.goto(url)
        self.painted()

    def painted(self):
        self.page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")

    def place(self, chart, across, down, nth=0):
        """A point in a chart's plotting area, given as fractions of its size."""
        area = self.page.locator(f"{chart} .u-over").nth(nth)
        area.scroll_into_view_if_needed()
        box = area.bounding_box()
        return box["x"] + across * box["width"], box["y"] + down * box["height"]

    def hover(self, *place, **which):
        self.page.mouse.move(*self.place(*place, **which))
        return self._tooltip()

    def press(self, key):
        self.page.keyboard.press(key)
        return self._tooltip()

    def _tooltip(self):
        tooltip = self.page.locator("#tooltip")
        return tooltip.inner_text() if tooltip.is_visible() else None

    def drag(self, chart, start, end):
        self.page.mouse.move(*self.place(chart, *start))
        self.page.mouse.down()
        self.page.mouse.move(*self.place(chart, *end), steps=4)
        self.page.mouse.up()
        self.painted()

    def colour(self, chart, across, down):
        """What is really painted there."""
        return self.page.locator(f"{chart} canvas").first.evaluate(
            """(canvas, [x, y]) => {
                const box = canvas.getBoundingClientRect(), scale = canvas.width / box.width;
                const copy = new OffscreenCanvas(1, 1).getContext("2d");
                copy.fillStyle = "#fff";
                copy.fillRect(0, 0, 1, 1);
                copy.drawImage(canvas, -Math.floor((x - box.x) * scale), -Math.floor((y - box.y) * scale));
                const pixel = copy.getImageData(0, 0, 1, 1).data;
                return "#" + [...pixel.slice(0, 3)].map((n) => n.toString(16).padStart(2, "0")).join("");
            }""",
            list(self.place(chart, across, down)),
        )

    def shown(self):
        """The seconds that the timeline spans."""
        return [float(time) for time in re.findall(r"([0-9.]+)s", self.text("#window"))]

    def is_in_view(self, selector):
        box = self.page.locator(selector).first.bounding_box()
        return -1 <= box["y"] <= self.page.viewport_size["height"] - box["height"] + 1

    def table(self, selector):
        """The rows that show, each by its columns' headings."""
        headings, *rows = self.page.locator(f"{selector} tr:visible").evaluate_all(
            "(rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent))"
        )
        return [dict(zip(headings, row, strict=True)) for row in rows]

    def text(self, selector):
        return self.page.locator(selector).first.text_content()
