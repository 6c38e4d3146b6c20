"""Cost grows with the work. Lines of Python are counted, as a time would depend on the machine."""

import sys

import pytest

import sparksim
from benchmarks import shapes
from sparksim.actors.tasks.shuffling import LazyShuffle
from sparksim.cli.summary import summary
from sparksim.scenario import build_scenario


def lines_run(data):
    count = 0

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    scenario, before = build_scenario(data), sys.gettrace()
    sys.settrace(trace)
    try:
        result = sparksim.run(scenario)
        summary("", result)
    finally:
        sys.settrace(before)
    return count, result


def few_batches(n):
    """On enough executors for the lazy shuffle."""
    return shapes.batches(n) | {"cluster": {"executors": 10 * n, "cores": 4}}


def wide_tasks(n):
    """A queue of jobs whose tasks leave a core on each executor, which only another profile could use."""
    rdds = {"a": {"partitions": 10, "profile": "wide"}}
    return shapes.exclusion(n) | {"profiles": {"wide": {"task": {"cpus": 3}}}, "rdds": rdds, "conf": {}, "faults": []}


def long_queue(n):
    """Each job is one task, so that little else hides the cost of the queue."""
    return shapes.pools(n) | {"rdds": {"a": {"partitions": 1, "locations": "host-1"}}}


@pytest.mark.parametrize(
    ("shape", "size", "features"),
    [
        (shapes.stragglers, 20, []),
        (shapes.stragglers, 20, ["failures"]),
        (shapes.exclusion, 20, ["check"]),
        (few_batches, 30, []),
        (few_batches, 30, ["check"]),
        (few_batches, 30, ["exclusion"]),
        (few_batches, 30, ["dynamic"]),
        (few_batches, 30, ["gpus"]),
        (few_batches, 30, ["locality", "exclusion", "check"]),
        (shapes.pools, 10, ["check"]),
        (shapes.pools, 10, ["speculation", "failures"]),
        (wide_tasks, 20, []),
        (long_queue, 50, ["locality"]),
        (long_queue, 50, ["locality", "check"]),
        (shapes.hot_hosts, 20, ["check"]),
        (shapes.barriers, 20, []),
        (shapes.barriers, 20, ["check"]),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, list) else getattr(value, "__name__", None),
)
def test_four_times_the_size_runs_about_four_times_the_lines(shape, size, features):
    small, large = shape(size), shape(4 * size)
    for feature in map(shapes.FEATURES.get, features):
        small, large = feature(small), feature(large)
    sparksim.run(build_scenario(small))  # or the count would include imports
    (few, before), (many, after) = lines_run(small), lines_run(large)
    assert len(after.tasks) > 3.5 * len(before.tasks)
    assert many / len(after.tasks) < 1.1 * few / len(before.tasks)


def test_speculative_copies_find_their_hosts_without_a_search(monkeypatch):
    looked_at, place = [], LazyShuffle.__getitem__
    monkeypatch.setattr(LazyShuffle, "__getitem__", lambda order, at: looked_at.append(at) or place(order, at))
    tasks = sparksim.run(shapes.FEATURES["locality"](shapes.stragglers(50)) | {"cluster": {"executors": 600}}).tasks
    copies = sum(task.speculative for task in tasks)
    assert copies > 30
    # The first round may see every offer. After it, a copy costs its three hosts and the front of the round.
    assert len(looked_at) < 600 + 10 * copies
