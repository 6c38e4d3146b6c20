"""Self-contained HTML pages: of one run, of several on one time axis, and of a sweep."""

from sparksim.report.pages import explanation_page, notebook_frame, runs_page, sweep_page

__all__ = ["explanation_page", "notebook_frame", "runs_page", "sweep_page"]
