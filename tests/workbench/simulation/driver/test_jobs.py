"""The `jobs` section: when jobs are submitted, and how they are cancelled."""

import pytest

from sparksim import messages as m
from tests.actors.whole import Run


def jobs(listed, faults="", *settings, cluster="executors: 4", **sections):
    text = f"""
        cluster: {{{cluster}}}
        rdds: {{a: {{partitions: 2, time: [1s, 2s]}}, b: {{shuffle: a, time: 3s}}, none: {{partitions: 0}}}}
        jobs: [{listed}]
        faults: [{faults}]
    """
    return Run(text, *settings, **sections)


def spans(run):
    return [(job.submitted, job.finished) for job in run.jobs]


@pytest.mark.parametrize(
    ("listed", "wanted"),
    [
        ("{rdd: a, at: 5s, delay: 1s}", [(6, 8)]),
        ("{rdd: a, partitions: [0]}", [(0, 1)]),
        ("{rdd: a, repeat: 3, delay: 1s}", [(1, 3), (3, 5), (5, 7)]),
        ("{name: x, rdd: a, repeat: 2}, {rdd: a, after: x, delay: 1s}", [(0, 2), (2, 4), (5, 7)]),
        ("{name: x, rdd: a}, {name: y, rdd: b}, {rdd: a, after: [x, y]}", [(0, 2), (0, 5), (5, 7)]),
        ("{name: x, rdd: a}, {rdd: a, after: x, at: 9s}", [(0, 2), (9, 11)]),
        ("{name: x, rdd: a, cancel_after: 1s}, {rdd: a, after: x}", [(0, 1), (1, 3)]),
        ("{name: x, rdd: none, at: 1s}, {rdd: a, after: x}", [(1, 1), (1, 3)]),
        ("{name: x, rdd: b, map_stage: true}, {rdd: b, after: x}", [(0, 2), (2, 5)]),
        ("{rdd: b, map_stage: true, repeat: 2}", [(0, 2), (2, 2)]),
        ("{name: x, rdd: a, submit_time: 1s, fail_after: 500ms}, {rdd: a, after: x}", [(1, 1.5), (1.5, 3.5)]),
        ("{rdd: a, repeat: 2, submit_time: 1s}", [(1, 3), (4, 6)]),
        # The first run's deadline does not strike the second.
        ("{rdd: a, repeat: 2, cancel_after: 3s}", [(0, 2), (2, 4)]),
    ],
)
def test_when_jobs_start_and_end(listed, wanted):
    assert spans(jobs(listed)) == wanted


def test_the_makespan_starts_with_the_first_job():
    assert jobs("{rdd: a, at: 1h}").makespan == 2


def test_a_job_can_be_reported_under_another_id():
    assert [(job.id, job.name) for job in jobs("{name: x, rdd: a, id: 7}, {name: y, rdd: a, id: 3}").jobs] == [
        (3, "y"),
        (7, "x"),
    ]


THREE = "{name: x, rdd: b, group: g}, {name: y, rdd: b, tags: [t, u]}, {name: z, rdd: a, group: g, tags: u}"


@pytest.mark.parametrize(
    ("fault", "cancelled"),
    [
        ("cancel_job: y", "y"),
        ("cancel_group: g", "xz"),
        ("cancel_tag: t", "y"),
        ("cancel_tag: u", "yz"),
        ("cancel_stage: 0", "xy"),
        ("cancel_stage: 1", "x"),
        ("cancel_stage: 9", ""),
        ("cancel_all: jobs", "xyz"),
    ],
)
def test_what_each_cancellation_reaches(fault, cancelled):
    run = jobs(THREE, f"{{{fault}, at: 0.5s}}")
    assert run.statuses == ["cancelled" if name in cancelled else "succeeded" for name in "xyz"]


def test_a_job_that_ends_in_the_instant_of_its_cancellation_has_succeeded():
    assert jobs("{name: x, rdd: a}", "{cancel_job: x, at: 2s}").statuses == ["succeeded"]


@pytest.mark.parametrize(
    ("version", "future", "status"),
    [("4.3", "true", "cancelled"), ("4.3", "false", "succeeded"), ("3.5", "true", "succeeded")],
)
def test_a_group_can_be_barred_from_spark_4(version, future, status):
    run = jobs("{rdd: a, group: g, at: 5s}", f"{{cancel_group: g, future_jobs: {future}, at: 1s}}", spark=version)
    assert run.statuses == [status]
    assert bool(run.seen(m.SparkListenerJobStart)) == (status == "succeeded")


def test_only_so_many_barred_groups_are_remembered():
    faults = "{cancel_group: g, future_jobs: true, at: 1s}, {cancel_group: h, future_jobs: true, at: 2s}"
    run = jobs(
        "{rdd: a, group: g, at: 5s}, {rdd: a, group: h, at: 5s}", faults, "scheduler.numCancelledJobGroupsToTrack=1"
    )
    assert run.statuses == ["succeeded", "cancelled"]


LATE = "executors: [{count: 3}, {joins: 4.05s}, {joins: 1min}], master: "


@pytest.mark.parametrize(
    ("master", "settings", "submitted"),
    [
        ("null", [], 0),
        ("standalone", [], 0),
        ("yarn", [], 4.1),
        ("k8s", [], 4.1),
        ("yarn", ["scheduler.minRegisteredResourcesRatio=0.6"], 0),
        ("yarn", ["scheduler.minRegisteredResourcesRatio=1"], 30),
        ("yarn", ["scheduler.maxRegisteredResourcesWaitingTime=2s"], 2),
        ("standalone", ["scheduler.minRegisteredResourcesRatio=1", "cores.max=4"], 4.1),
    ],
)
def test_the_application_waits_for_its_share_of_executors(master, settings, submitted):
    """BE-11."""
    assert jobs("{rdd: a}", "", *settings, cluster=LATE + master).jobs[0].submitted == submitted


def test_executor_instances_are_asked_for_at_the_start():
    run = jobs("{rdd: a}", "", "executor.instances=2", "executor.cores=3", cluster="on_demand: {startup: 9s}")
    assert [(executor.cores, executor.added) for executor in run.result.executors] == [(3, 9), (3, 9)]
