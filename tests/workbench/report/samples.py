"""Pages that several tests open."""

from functools import cache

from sparksim import explain
from tests.workbench.analysis.runs import scenario

HOSTILE = "</script><img src=x onerror=alert(1)>"
FIRST_STAGE, SECOND_STAGE = "#88ccee", "#882255"


@cache
def two_stages():
    """On one core: tasks 0 and 1 take 2s each, and then task 2 takes 4s."""
    rdds = {"maps": {"partitions": 2, "time": 2}, "sums": {"shuffle": "maps", "partitions": 1, "time": 4}}
    return explain(scenario(rdds)).to_html()


@cache
def twenty_jobs():
    """Each takes 1s, but for the first, which also runs the map stage that the others skip."""
    rdds = {"maps": {"partitions": 1}, "sums": {"shuffle": "maps", "partitions": 1}}
    return explain(scenario(rdds, jobs=[{"rdd": "sums", "repeat": 20}]), advice=False).to_html()
