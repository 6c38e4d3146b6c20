"""Puts a page together. Users' text reaches it only through Jinja's escaping, or as JSON that scripts show as text."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from html import escape
from importlib.resources import files
from typing import Any

import jinja2
import orjson
from markupsafe import Markup

from sparksim.analysis.account import CAPTIONS, Account
from sparksim.analysis.breakdown import Cause
from sparksim.analysis.explanation import Explanation
from sparksim.analysis.history import History
from sparksim.analysis.ranking import Ranking
from sparksim.analysis.subject import Subject
from sparksim.report.changes import as_typed, job_changes, totals
from sparksim.report.costliest import costliest, zoom_to_stages
from sparksim.report.decisions import critical_steps, stage_graph, waits
from sparksim.report.labels import Labels
from sparksim.report.messages import sequence
from sparksim.report.setbacks import setbacks
from sparksim.report.sweep import SweepView
from sparksim.report.timeline import timeline
from sparksim.simulation import Simulation
from sparksim.simulation.budget import Budget
from sparksim.simulation.result import Result
from sparksim.support.errors import printable
from sparksim.support.wording import bounded, core_hours, duration, in_one_unit, plural
from sparksim.sweep.results import Run, Sweep

# Okabe and Ito's palette, whose colours stay apart with every common kind of colour blindness.
CAUSE_COLOURS = {
    Cause.DRIVER_PAUSES: "#BBBBBB",
    Cause.WAITING_FOR_EXECUTORS: "#F0E442",
    Cause.ALL_SLOTS_BUSY: "#0072B2",
    Cause.TOO_FEW_TASKS: "#56B4E9",
    Cause.STRAGGLERS_OR_SKEW: "#E69F00",
    Cause.LOCALITY_WAIT: "#009E73",
    Cause.RETRIES: "#D55E00",
    Cause.RECOMPUTATION: "#CC79A7",
}
_CODE = re.compile(r"(`[^`]+`|(?<!\S)--[a-z][a-z-]*)")


def explanation_page(explanation: Explanation) -> str:
    runs = explanation.runs
    if explanation.subject.options and not explanation.replay:
        runs = {"unchanged": Simulation(explanation.subject.source).run(), **runs}
    return _runs_page(explanation.title, runs, explanation.notes, explanation)


def runs_page(title: str, runs: Mapping[str, Result], notes: Sequence[str] = (), history: History | None = None) -> str:
    """Any number of results on one time axis. A history adds what only the scheduler knows about the last of them."""
    name, result = [*runs.items()][-1]
    explanation = Explanation(title, Subject(history.scenario), Account(name, history, result)) if history else None
    return _runs_page(title, runs, notes, explanation)


def sweep_page(
    title: str, runs: Sequence[Mapping[str, Any]], notes: Sequence[str] = (), budget: Budget | None = None
) -> str:
    """`runs` are the rows that `sweep --json` prints."""
    rows = [Run(**{name: run[name] for name in Run._fields if name in run}) for run in runs]
    view = SweepView(Sweep(rows, budget or Budget()))
    data, scripts = view.data(), ["common.js", "tooltip.js", "tables.js", "sweep.js"]
    return _render("sweep.html", scripts, data, title=title, notes=notes, view=view, left_out=data["lines_left_out"])


def ranking_page(ranking: Ranking) -> str:
    return _render("ranking.html", ["common.js", "tables.js"], None, title=ranking.title, notes=(), ranking=ranking)


def notebook_frame(page: str) -> str:
    """In a frame of its own, so that neither its styles nor its scripts meet the notebook's."""
    return (
        f'<iframe sandbox="allow-scripts" title="sparksim report" srcdoc="{escape(page)}" '
        'style="width:100%;height:640px;border:1px solid #ddd;resize:vertical"></iframe>'
    )


def _runs_page(title: str, runs: Mapping[str, Result], notes: Sequence[str], explanation: Explanation | None) -> str:
    labels = Labels.of(explanation.explained.history) if explanation else Labels()
    data: dict[str, Any] = {"runs": [timeline(name, result, labels) for name, result in runs.items()]}
    scripts = ["common.js", "tooltip.js", "tables.js", "lanes.js", "marks.js", "slots.js", "timeline.js"]
    context: dict[str, object] = {"runs": runs, "totals": totals(runs), "explanation": explanation, "change": None}
    if explanation:
        names, explained = list(runs), explanation.explained
        for account in filter(None, (explanation.recorded, explanation.simulated)):
            data["runs"][names.index(account.kind)]["tasks"] |= waits(account)
        data["causes"] = [
            {"label": cause.label, "meaning": cause.meaning, "colour": CAUSE_COLOURS[cause]} for cause in Cause
        ]
        data |= {
            "explained": names.index(explained.kind),
            "path": critical_steps(explained),
            "graph": stage_graph(explained),
        }
        transcript = explanation.simulated.history.transcript
        data["sequence"] = transcript and sequence(transcript)
        scripts += ["stages.js", "sequence.js"] if data["sequence"] else ["stages.js"]
        context |= {
            "has_sequence": bool(data["sequence"]),
            "findings": [(finding, zoom_to_stages(explained, finding.rdds[:1])) for finding in explanation.findings],
            "tables": [*costliest(explained), *filter(None, [setbacks(explained)])],
        }
        if explanation.subject.options:
            context |= {"change": as_typed(explanation.subject.options), "job_changes": job_changes(runs, labels)}
    return _render("run.html", scripts, data, title=title, notes=notes, **context)


def _render(template: str, scripts: Sequence[str], data: object, **context: object) -> str:
    # With no `<` in it, no name can end the element that holds it.
    payload = orjson.dumps(data).replace(b"<", b"\\u003c").decode()
    return _templates().get_template(template).render(scripts=scripts, payload=Markup(payload), **context)


def _prose(sentence: object) -> Markup:
    """One of our own sentences, with its options and the keys in backticks set as code."""
    parts = _CODE.split(printable(str(sentence)))
    word = Markup('<code class="word">{}</code>')
    return Markup().join(word.format(part.strip("`")) if i % 2 else part for i, part in enumerate(parts))


@cache
def _templates() -> jinja2.Environment:
    assets = files(__package__) / "assets"

    def read(name: str) -> str:
        return (assets / name).read_text(encoding="utf-8")

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(read),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"duration": duration, "plural": plural, "core_hours": core_hours, "bounded": bounded}
    environment.filters |= {"prose": _prose, "in_one_unit": in_one_unit}
    environment.globals |= {"asset": lambda name: Markup(read(name)), "colours": CAUSE_COLOURS, "captions": CAPTIONS}
    return environment
