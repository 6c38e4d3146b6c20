"""Resource profiles and GPUs (RES-1 to RES-7)."""

import pytest

from sparksim import messages as m
from sparksim.scenario import build_scenario, override
from sparksim.simulation import Simulation
from sparksim.support.errors import InputError

DYNAMIC = {"spark.dynamicAllocation.enabled": True}
MERGE = {"spark.scheduler.resource.profileMergeConflicts": True}


def gpus(held, each=0, name="gpu"):
    return {f"spark.executor.resource.{name}.amount": held, f"spark.task.resource.{name}.amount": each}


def scenario(rdds=None, jobs=None, **sections):
    rdds = rdds or {"a": {"partitions": 24}}
    defaults = {"cluster": {"executors": 1, "cores": 12}, "jobs": jobs or [{"rdd": list(rdds)[-1]}], "check": True}
    return build_scenario(defaults | {"rdds": rdds} | sections)


def run(*arguments, **sections):
    return Simulation(scenario(*arguments, **sections)).run()


def at_once(result):
    return sum(task.launched == 0 for task in result.tasks)


@pytest.mark.parametrize("spark", ["3.5", "4.3"])
@pytest.mark.parametrize(
    ("conf", "slots"),
    [
        (gpus(1, 0.25), 4),
        (gpus(2, 0.4), 4),  # what is left of two devices does not make a fifth
        (gpus(5, 2), 2),
        (gpus(1, 0.01), 12),
        (gpus(1, 0), 12),
        (gpus(1, 1 / 9), 9),
        (gpus(2, 0.5) | gpus(3, 1, "fpga"), 3),
    ],
)
def test_the_scarcest_resource_gives_the_slots(spark, conf, slots):
    assert at_once(run(conf=conf, spark=spark)) == slots


def test_any_resource_can_be_changed_as_a_setting():
    changed = override(scenario(conf=gpus(1, 0.5, "tpu")), conf={"spark.executor.resource.tpu.amount": 3})
    assert at_once(Simulation(changed).run()) == 6


def test_local_mode_has_no_gpus_to_wait_for():
    assert at_once(run(conf=gpus(1, 1), cluster={"master": "local[3]"})) == 3


def test_a_small_task_takes_the_cores_that_large_ones_leave():
    rdds = {"large": {"partitions": 4, "profile": "p"}, "small": {"partitions": 4}}
    result = run(rdds, [{"rdd": "large"}, {"rdd": "small"}], profiles={"p": {"task": {"cpus": 5}}})
    assert [task.stage for task in result.tasks if task.launched == 0] == [0, 0, 1, 1]


@pytest.mark.parametrize(("spark", "slots"), [("4.3", 1), ("3.5", 4)])
def test_spark_3_5_gives_a_task_that_asks_for_a_gpu_only_one_part_of_it(spark, slots):
    rdds, profiles = {"a": {"partitions": 8, "profile": "p"}}, {"p": {"task": {"gpu": 1}}}
    assert at_once(run(rdds, conf=gpus(1, 0.25), profiles=profiles, spark=spark)) == slots


def test_a_profile_takes_no_gpus_from_the_settings():
    rdds = {"a": {"partitions": 24, "profile": "p"}}
    assert at_once(run(rdds, conf=gpus(1, 0.25), profiles={"p": {"task": {"cpus": 1}}})) == 12


CONFLICT = {"a": {"partitions": 12, "profile": "p"}, "b": {"narrow": "a", "profile": "q"}}
TWO = {"p": {"task": {"cpus": 4}}, "q": {"task": {"cpus": 2, "gpu": 0.25}}}


def test_two_profiles_in_one_stage_fail_the_job():
    result = run(CONFLICT, conf=gpus(1), profiles=TWO)
    assert (result.jobs[0].status, result.tasks) == ("failed", [])
    assert "profileMergeConflicts" in result.jobs[0].error


@pytest.mark.parametrize(("cores", "slots"), [(12, 3), (40, 4)])
def test_merging_takes_the_most_of_each_resource(cores, slots):
    assert at_once(run(CONFLICT, conf=gpus(1) | MERGE, profiles=TWO, cluster={"cores": cores})) == slots


@pytest.mark.parametrize(("tasks", "status"), [(3, "succeeded"), (4, "failed")])
def test_a_barrier_stage_counts_its_own_profiles_slots(tasks, status):
    rdds = {"a": {"partitions": tasks, "profile": "p", "barrier": True}}
    assert run(rdds, profiles={"p": {"task": {"cpus": 4}}}).jobs[0].status == status


@pytest.mark.parametrize(("cpus", "copies"), [(4, 0), (2, 2)])
def test_the_duration_threshold_goes_by_the_profiles_slots(cpus, copies):
    conf = {"spark.speculation": True, "spark.speculation.task.duration.threshold": "1s"}
    rdds, cluster = {"a": {"partitions": 2, "time": 5, "profile": "p"}}, {"executors": 4, "cores": 4}
    result = run(rdds, conf=conf, profiles={"p": {"task": {"cpus": cpus}}}, cluster=cluster)
    assert sum(task.speculative for task in result.tasks) == copies


def test_each_profile_has_its_own_executors_and_target():
    rdds = {"a": {"partitions": 8, "time": 30}, "b": {"partitions": 6, "time": 30, "profile": "p"}}
    profiles = {"p": {"task": {"gpu": 0.5}, "executor": {"cores": 16, "gpu": 1}}}
    cluster = {"cores": 4, "on_demand": True}
    simulation = Simulation(
        scenario(rdds, [{"rdd": "a"}, {"rdd": "b"}], conf=DYNAMIC, profiles=profiles, cluster=cluster)
    )
    targets = []
    simulation.env.bus.subscribe(targets.append, m.ExecutorTargetChanged)
    result = simulation.run()
    assert [(each.seconds, each.profile, each.target) for each in targets[:4]] == [
        (1, 0, 1),
        (1, 1, 1),
        (2, 0, 2),
        (2, 1, 3),
    ]
    cores = {executor.id: executor.cores for executor in result.executors}
    assert {(task.stage, cores[task.executor]) for task in result.tasks} == {(0, 4), (1, 16)}


def test_a_full_cluster_says_which_profile_waits():
    rdds = {"a": {"partitions": 1}, "b": {"shuffle": "a", "profile": "p"}}
    cluster = {"executors": 1, "on_demand": {"capacity": 1}}
    [job] = run(rdds, conf=DYNAMIC, profiles={"p": {}}, cluster=cluster).jobs
    assert job.status == "stuck"
    assert "an executor for the resource profile p" in job.error


@pytest.mark.parametrize(
    ("sections", "words"),
    [
        ({"conf": {"spark.task.resource.gpu.amount": 1}}, "spark.executor.resource.gpu.amount"),
        ({"conf": gpus(1, 0.7)}, "at most 0.5"),
        ({"conf": gpus(2, 1.5)}, "whole number"),
        ({"conf": gpus("many")}, "whole number"),
        ({"profiles": {"p": {"task": {"cpus": 13}}}}, "13 cores"),
        ({"profiles": {"p": {"task": {"cpus": 0.5}}}, "spark": "3.5"}, "whole number of cpus"),
        ({"profiles": {"p": {"task": {"cores": 2}}}}, "called `cpus`"),
        ({"profiles": {"p": {"executor": {"cores": 2}}}}, "dynamic allocation"),
        ({"profiles": {"p": {"task": {"gpu": 1}}}, "conf": gpus(1) | DYNAMIC}, "the profile's `executor`"),
        ({"profiles": {"p": {}}, "cluster": {"master": "local[2]"}}, "no resource profiles"),
        ({"rdds": {"a": {"partitions": 1, "profile": "typo"}}}, "no profile"),
    ],
)
def test_what_spark_would_refuse_is_refused(sections, words):
    with pytest.raises(InputError, match=words):
        scenario(**sections)
