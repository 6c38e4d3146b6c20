"""Small runs, written as the sections of a scenario."""

import shlex

from sparksim import explain
from sparksim.scenario import build_scenario


def scenario(rdds, *, executors=1, cores=1, jobs=None, cluster=None, **rest):
    """By default one job computes the last RDD."""
    jobs = jobs or [{"rdd": list(rdds)[-1]}]
    cluster = {"executors": executors, "cores": cores} | (cluster or {})
    return build_scenario({"cluster": cluster, "rdds": rdds, "jobs": jobs, **rest})


def observed(rdds, **sections):
    return explain(scenario(rdds, **sections), advice=False)


def options(change):
    """Reads the advised flags as a shell and the command line would."""
    words, found = shlex.split(change), {"conf": {}, "partitions": {}, "even": []}
    for flag, value in zip(words[::2], words[1::2], strict=True):
        name = flag.removeprefix("--")
        if name in ("conf", "partitions"):
            found[name].update([value.split("=")])
        else:
            found[name] = [*found[name], value] if name == "even" else int(value)
    return found


def causes(explanation):
    return {cause: seconds for cause, seconds in explanation.breakdown.seconds.items() if seconds}
