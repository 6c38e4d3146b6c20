"""The policies alone, with no actor or clock."""

from dataclasses import dataclass
from random import Random

import pytest

from sparksim import messages as m
from sparksim.policies import (
    FairOrdering,
    FifoOrdering,
    OrderingPolicy,
    PolicyError,
    PoolSpec,
    SpeculationPolicy,
    Successes,
)
from sparksim.policies.coalescing import coalesce
from tests.actors.bench import conf


@dataclass(eq=False)
class View:
    stage_id: int
    job_id: int = 0
    pool: str | None = None
    num_running: int = 0
    num_tasks: int = 1
    schedulable: bool = True

    @property
    def task_set(self):
        properties = m.JobProperties(pool=self.pool)
        return m.TaskSet(stage_id=self.stage_id, partitions=(0,), priority=self.job_id, properties=properties)


def order(policy, *views):
    return [view.stage_id for view in policy.order(views)]


def test_fifo_goes_by_job_then_stage_and_ignores_pools():
    assert order(FifoOrdering(), View(1, 1, "a"), View(9, 0, "b"), View(3, 0), View(0, schedulable=False)) == [3, 9, 1]


@pytest.mark.parametrize(
    ("a", "b", "running", "first"),
    [
        (PoolSpec(weight=1000), PoolSpec(min_share=3), (0, 2), "b"),
        (PoolSpec(weight=1000), PoolSpec(min_share=3), (0, 3), "a"),
        (PoolSpec(min_share=4), PoolSpec(min_share=10), (2, 4), "b"),
        (PoolSpec(), PoolSpec(weight=3), (2, 5), "b"),
        (PoolSpec(), PoolSpec(weight=3), (2, 6), "a"),
    ],
)
def test_fair_serves_the_needy_then_by_weight_then_by_name(a, b, running, first):
    views = [View(stage, pool=pool, num_running=running[stage]) for stage, pool in enumerate("ab")]
    assert "ab"[order(FairOrdering({"b": b, "a": a}), *views)[0]] == first


def test_a_zombies_running_tasks_count_against_its_pool():
    zombie = View(0, pool="a", num_running=2, schedulable=False)
    assert order(FairOrdering(), zombie, View(1, pool="a"), View(2, pool="b", num_running=1)) == [2, 1]


def test_in_a_fair_pool_stage_10_sorts_before_stage_2():
    assert order(FairOrdering(), View(2), View(10)) == [10, 2]


@pytest.mark.parametrize(("pools", "pool", "first"), [(None, None, 1), ({"x": PoolSpec()}, None, 0), (None, "new", 0)])
def test_the_default_pool_is_fair_only_with_no_file_and_an_undeclared_pool_is_fifo(pools, pool, first):
    assert order(FairOrdering(pools), View(0, 0, pool, num_running=1), View(1, 1, pool))[0] == first


@pytest.mark.parametrize("keys", [(None, None), (float("nan"), 1), (1, "a")])
def test_an_order_of_ones_own_must_give_keys_that_sort(keys):
    class Odd(OrderingPolicy):
        def key(self, task_set):
            return keys[task_set.stage_id]

    with pytest.raises(PolicyError, match=r"Odd\.key"):
        order(Odd(), View(0), View(1))


def test_the_median_is_the_upper_middle():
    successes, durations, random = Successes(), [], Random(0)
    for _ in range(100):
        durations.append(random.randrange(50))
        successes.add(durations[-1])
        assert successes.median == sorted(durations)[len(durations) // 2] / 1e6


@pytest.mark.parametrize(
    ("tasks", "durations", "threshold"),
    [(10, [1e6] * 8, None), (10, [1e6] * 9, 3), (3, [1e6, 2e6], 6), (2, [10], 0.1), (1, [], None)],
)
def test_the_threshold_is_three_medians_once_nine_tenths_have_succeeded(tasks, durations, threshold):
    successes = Successes()
    for duration in durations:
        successes.add(duration)
    assert SpeculationPolicy.from_conf(conf()).threshold(View(0, num_tasks=tasks), successes) == threshold


@pytest.mark.parametrize(
    ("sizes", "lengths"),
    [
        ([0, 0, 0], [3]),
        ([50, 50, 50, 50], [2, 2]),
        ([110, 10, 100, 110, 0], [1, 2, 2]),
        ([100, 5, 200], [2, 1]),
        ([200, 5, 100], [1, 2]),
        ([5, 100, 100], [2, 1]),
        ([100, 20, 100], [1, 1, 1]),
    ],
)
def test_neighbours_merge_up_to_the_target_and_a_small_one_joins_its_smaller_neighbour(sizes, lengths):
    prefix = "sql.adaptive."
    settings = conf(f"{prefix}advisoryPartitionSizeInBytes=100", f"{prefix}coalescePartitions.minPartitionSize=20")
    runs = coalesce(sizes, settings, parallelism=1)
    assert [len(run) for run in runs] == lengths
    assert [partition for run in runs for partition in run] == list(range(len(sizes)))
