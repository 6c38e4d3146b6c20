"""Self-contained HTML pages: of one run, of several on one time axis, of a sweep, and of a scan."""

from sparksim.report.pages import explanation_page, notebook_frame, ranking_page, runs_page, sweep_page

__all__ = ["explanation_page", "notebook_frame", "ranking_page", "runs_page", "sweep_page"]
