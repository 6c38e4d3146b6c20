"""Every invariant can fail: each holds on a scenario, and breaks on it once one of the scheduler's rules is altered."""

import pytest

from sparksim import Simulation, SimulationError
from sparksim import messages as m
from sparksim.actors import ActorClasses, DAGScheduler, SchedulerBackend, TaskScheduler
from sparksim.actors.allocation_manager import ExecutorAllocationManager
from sparksim.actors.cluster.allocators import PodAllocator
from sparksim.actors.dag.lifecycle import Lifecycle
from sparksim.actors.dag.recovery import Recovery
from sparksim.actors.tasks.delay import DelayScheduling
from sparksim.actors.tasks.offers import OfferRounds
from sparksim.actors.tasks.task_queue import TaskQueue
from sparksim.actors.tasks.task_set_manager import TaskSetManager
from sparksim.policies import (
    LocalityPolicy,
    OrderingPolicy,
    ResourceProfile,
    RetryPolicy,
    SparkConf,
    ordering,
    settings,
)
from sparksim.policies.allocation import AllocationPolicy
from sparksim.policies.exclusion import TaskSetExcludelist
from sparksim.scenario import gallery, load_scenario, parse_scenario
from sparksim.testing import INVARIANTS, Invariant, InvariantViolation, after, check, on
from tests.workbench.testing.bugs import BUGS, altered, nothing


def scenario(
    cluster="{executors: 2}", a="{partitions: 4}", b="{shuffle: a}", jobs="[{rdd: b}]", faults="", conf="", more=""
):
    return parse_scenario(
        f"{{cluster: {cluster}, rdds: {{a: {a}, b: {b}}}, jobs: {jobs}, faults: [{faults}], conf: {{{conf}}}, {more}}}"
    )


def one_slot_more(original, rounds, offers, *rest):
    return original(rounds, [offer.model_copy(update={"cores": offer.cores + 1}) for offer in offers], *rest)


def loses_a_core(original, backend, update):
    backend.executor_data_map[update.executor_id].free_cores -= update.state is m.TaskState.FINISHED
    original(backend, update)


def stays_on_offer(original, backend, executor, cause):
    original(backend, executor, cause)
    executor.active = True


def always_to_blame(original, manager, executor_id, host, reason):
    original(manager, executor_id, host, reason.model_copy(update={"caused_by_app": True}))


def in_one_batch(original, allocator):
    allocator._conf = SparkConf({"spark.kubernetes.allocation.batch.size": "1000"})
    original(allocator)


def never_to_blame(original, manager, executor_id, host, reason):
    original(manager, executor_id, host, reason.model_copy(update={"caused_by_app": False}))


def one_failure_ahead(by):
    def initialise(original, manager, *arguments):
        original(manager, *arguments)
        manager._failures[0] = by

    return initialise


def launches_whatever_is_placed(_, rounds, manager, placements):
    for choice, executor, _ in placements:
        rounds.launches.append(manager.launch(choice, executor, rounds.next_task_id))
        rounds.next_task_id += 1


def asks_for_more(original, policy, *arguments):
    changed = original(policy, *arguments)
    policy.demands[0].target += 2 * len(changed)
    return changed


def hasty(original, manager, *arguments):
    original(manager, *arguments)
    manager._monitor.timed_out = lambda _: ["1"]


def takes_it_again(original, dag, event, stage, outdated):
    dag.env.bus.emit(m.ResultAccepted, job_id=stage.first_job, task=event.task)
    original(dag, event, stage, outdated)


def finishes_early(original, dag, event, stage, outdated):
    stage.unfinished = {event.task.partition: None}
    original(dag, event, stage, outdated)


TWO_JOBS = "[{rdd: a, pool: x}, {rdd: a, pool: y, name: second}]"
ON_HOST_1 = "{partitions: 4, locations: host-1}"
DYNAMIC = "spark.dynamicAllocation.enabled: true, spark.dynamicAllocation.maxExecutors: 2"
ON_DEMAND = "{on_demand: {}}"
RELIABLE = "spark.shuffle.sort.io.plugin.class: org.apache.spark.shuffle.RssShuffleDataIo"
ALWAYS_FAILS = "{fail_task: a, partition: 0, runs: all}"

MUTANTS = [
    ("cores-not-oversubscribed", scenario(), (OfferRounds, "run", one_slot_more)),
    (
        "resources-not-oversubscribed",
        scenario("{cores: 2}", conf="spark.executor.resource.gpu.amount: 1, spark.task.resource.gpu.amount: 1"),
        (ResourceProfile, "slots_by", lambda *_: 2),
    ),
    (
        "executor-suits-task",
        scenario(
            "{executors: 1, on_demand: {}}", "{partitions: 2, profile: p}", conf=DYNAMIC, more="profiles: {p: {}}"
        ),
        (ResourceProfile, "suits", lambda *_: True),
    ),
    ("cores-come-back", scenario(), (SchedulerBackend, "status_update", loses_a_core)),
    (
        "only-active-executors",
        scenario(faults="{decommission_executor: 1, at: 0.5}"),
        (SchedulerBackend, "_deactivate", stays_on_offer),
    ),
    (
        "blameless-losses",
        scenario(faults="{preempt_executor: 1, at: 0.5}"),
        (TaskSetManager, "executor_lost", always_to_blame),
    ),
    (
        "exclusion-holds",
        scenario(faults=ALWAYS_FAILS, conf="spark.excludeOnFailure.enabled: true", cluster="{executors: 1}"),
        (TaskSetExcludelist, "excludes_task", lambda *_: False),
    ),
    ("allocation-bounds", scenario(ON_DEMAND, conf=DYNAMIC), (AllocationPolicy, "update", asks_for_more)),
    (
        "allocation-bounds",
        scenario("{executors: 2}", jobs="[{rdd: a, at: 5}]", conf=DYNAMIC),
        (ExecutorAllocationManager, "__init__", hasty),
    ),
    (
        "pods-come-in-batches",
        scenario("{master: k8s, on_demand: {}}", conf="spark.executor.instances: 21"),
        (PodAllocator, "_create_batches", in_one_batch),
    ),
    (
        "out-of-memory-counts",
        scenario(faults="{out_of_memory: a, partition: 0}"),
        (TaskSetManager, "executor_lost", never_to_blame),
    ),
    (
        "lost-outputs-are-forgotten",
        scenario(faults="{kill_executor: 1, at: 2.5}", conf=RELIABLE),
        (settings, "outputs_outlive_executors", lambda *_, **__: False),
    ),
    ("launch-ends-once", scenario(), (TaskScheduler, "status_update", nothing)),
    ("task-attempt-limit", scenario(faults=ALWAYS_FAILS), (TaskSetManager, "__init__", one_failure_ahead(-1))),
    ("task-attempt-limit", scenario(faults=ALWAYS_FAILS), (TaskSetManager, "__init__", one_failure_ahead(1))),
    (
        "speculation-avoids-host",
        scenario("{executors: 1, cores: 2}", "{partitions: 2, time: [1, 9]}", conf="spark.speculation: true"),
        (TaskQueue, "ran_on_host", lambda *_: False),
    ),
    (
        "rerun-only-what-is-lost",
        scenario(faults="{kill_executor: 1, at: 1.5}"),
        (TaskSetManager, "held_output", lambda *_: False),
    ),
    (
        "resubmits-only-its-own",
        scenario(
            "{executors: 2}",
            "{partitions: 1, locations: host-1}",
            faults="{fail_task: a, runs: [1, 2, 3, 4]}, {kill_executor: 1, at: 1.5}",
        ),
        (TaskSetManager, "held_output", lambda _, manager, launch: launch.task_id not in manager.unsettled),
    ),
    (
        "barrier-tasks-start-together",
        scenario(a="{partitions: 2, barrier: true, locations: host-1}"),
        (OfferRounds, "_launch_barrier", launches_whatever_is_placed),
    ),
    ("inputs-exist", scenario(), (Lifecycle, "_missing_parents", lambda *_: [])),
    (
        "stage-attempt-limit",
        scenario(faults="{fail_fetch: b, partition: 0, runs: [1, 2, 3, 4]}"),
        (Recovery, "limit_reached", nothing),
    ),
    ("results-taken-once", scenario(), (DAGScheduler, "_result_task_succeeded", takes_it_again)),
    ("results-taken-once", scenario(), (DAGScheduler, "_result_task_succeeded", finishes_early)),
    ("cancellation-stops-work", scenario(faults="{cancel_job: b, at: 0.5}"), (DAGScheduler, "_cancel", nothing)),
    (
        "cancellation-stops-work",
        scenario(faults="{cancel_job: b, at: 0.5}"),
        (Lifecycle, "_cancel_private_stages", nothing),
    ),
    (
        "lost-outputs-are-forgotten",
        scenario(faults="{kill_executor: 1, at: 2.5}"),
        (Recovery, "executor_lost", nothing),
    ),
    ("locality-is-waited-for", scenario(a=ON_HOST_1), (DelayScheduling, "allowed", lambda *_: m.TaskLocality.ANY)),
    (
        "locality-is-waited-for",
        scenario("{executors: [{}, {joins: 3.5}]}", "{partitions: 6, locations: host-1}"),
        (DelayScheduling, "reset", nothing),
    ),
    ("pool-order", scenario(jobs=TWO_JOBS), (ordering, "fifo_key", lambda _, view: -view.task_set.priority)),
    (
        "pool-order",
        scenario(jobs=TWO_JOBS, conf="spark.scheduler.mode: FAIR"),
        (ordering._Pool, "key", lambda _, pool: pool.name),
    ),
    (
        "retries-end",
        scenario(jobs="[{rdd: a, commit: true}]", faults="{cancel_job: a, at: 0.5}"),
        (Lifecycle, "kill_tasks", lambda *_, **__: None),
    ),
    ("every-job-ends", scenario(faults="{fail_fetch: b}"), (Recovery, "resubmit_failed_stages", nothing)),
]
BY_NAME = {invariant.name: invariant for invariant in INVARIANTS}


@pytest.mark.parametrize(("name", "subject", "change"), MUTANTS, ids=[mutant[0] for mutant in MUTANTS])
def test_an_altered_rule_breaks_its_invariant(name, subject, change):
    check(subject)
    with altered(change), pytest.raises(InvariantViolation) as raised:
        check(subject, [BY_NAME[name]])
    assert raised.value.invariant == name


def test_no_invariant_lacks_such_a_test():
    assert {mutant[0] for mutant in MUTANTS} | {bug.breaks for bug in BUGS} >= set(BY_NAME)


@pytest.mark.parametrize("name", gallery())
def test_the_gallery_keeps_the_invariants_and_plays_the_same_under_them(name):
    subject = load_scenario(name)
    assert check(subject) == Simulation(subject).run()


def test_a_stuck_job_breaks_nothing_where_no_executor_is_left():
    assert check(scenario("{executors: 1}", faults="{kill_executor: 1, at: 0.5}")).stuck


def test_a_scenario_that_asks_for_the_check_gets_it_from_python():
    with altered((Lifecycle, "_missing_parents", lambda *_: [])):
        with pytest.raises(InvariantViolation, match=r"inputs-exist is broken at 0s: stage 1\.0 starts"):
            Simulation(scenario().replace(check=True)).run()
        with pytest.raises(InvariantViolation):
            Simulation(scenario().replace(check=True)).advance_to(1)


def test_invariants_cannot_join_a_run_that_has_begun():
    with Simulation(scenario()) as simulation:
        simulation.advance_to(1)
        with pytest.raises(SimulationError, match="before the first step"):
            simulation.check()


def test_a_policy_of_ones_own_is_not_held_to_sparks_answers():
    class NewestFirst(OrderingPolicy):
        def key(self, task_set):
            return -task_set.task_set.priority

    class Impatient(LocalityPolicy):
        def wait(self, task_set, level):
            return 0

    class Dogged(RetryPolicy):
        def gives_up(self, task, failures):
            return failures >= 6

    subject = scenario(a=ON_HOST_1, jobs=TWO_JOBS, faults="{fail_task: a, partition: 0, runs: [1, 2, 3, 4, 5]}")
    result = check(subject, ordering=NewestFirst(), locality=Impatient(), retry=Dogged())
    assert [job.status for job in result.jobs] == ["succeeded", "succeeded"]
    assert result.localities()["ANY"]


def test_an_actor_that_raises_breaks_an_invariant_and_keeps_its_cause():
    class Brittle(DAGScheduler):
        def handle_executor_lost(self, message):
            raise KeyError(message.executor_id)

    with pytest.raises(InvariantViolation, match="actors-do-not-raise") as raised:
        check(scenario(faults="{kill_executor: 2, at: 0.5}"), classes=ActorClasses(dag_scheduler=Brittle))
    assert isinstance(raised.value.__cause__.__cause__, KeyError)
    assert "ExecutorLost executor 2: crashed" in raised.value.story[-1]


def test_an_invariant_of_ones_own_sees_the_ledger_before_an_event_and_after_a_message():
    seen = []

    class CountsLaunches(Invariant):
        @on(m.TaskLaunched)
        def launched(self, event):
            seen.append(("before", len(self.ledger.copies)))

        @after(m.ResourceOffers, to="TaskScheduler")
        def round_over(self, message):
            if self.ledger.round.launches:
                self.fail(f"{len(self.ledger.copies)} launched")

    with pytest.raises(InvariantViolation, match="counts-launches is broken at 0s: 2 launched"):
        check(scenario(), [CountsLaunches])
    assert seen == [("before", 0), ("before", 1)]
