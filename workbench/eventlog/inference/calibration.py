"""What further runs of the same application add to a log, and how much its tasks slow each other down."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from statistics import fmean

from sparksim.eventlog import guess
from sparksim.eventlog.inference.draft import Draft, Node, StageNode, Yaml
from sparksim.eventlog.profiles import profile_name
from sparksim.scenario import Scenario
from sparksim.scenario.moving import with_evictions_simulated
from sparksim.simulation import Simulation
from sparksim.support.errors import InputError

_SAME_APPLICATION = 0.8  # the share of each log's task time that must be in stages which the other has too
_SLOWEST_RECOMPUTE = 10
_KEYS = ("cluster_contention", "executor_contention")


@dataclass
class OtherRun:
    draft: Draft
    stages: dict[StageNode, StageNode]  # by the stage of the main log that is the same
    data: float  # its input, as a multiple of the main log's


def match(draft: Draft, other: Draft) -> OtherRun:
    """Stage ids differ between runs, so stages go by their order, their call sites and the shape of their lineage."""
    ours, theirs = draft.stage_nodes, other.stage_nodes
    blocks = SequenceMatcher(None, _shapes(ours), _shapes(theirs), autojunk=False).get_matching_blocks()
    stages = {ours[a + step]: theirs[b + step] for a, b, size in blocks for step in range(size)}
    for each, shared in ((draft, stages.keys()), (other, stages.values())):
        times = {node: 1 + sum(each.held[task.id] for task in node.stage.tasks) for node in each.stage_nodes}
        if sum(times[node] for node in shared) < _SAME_APPLICATION * sum(times.values()):
            raise InputError(
                f"--calibrate {other.log.name} is of a different application, or of another query plan: the logs have "
                f"{len(stages)} stages in common, of {len(ours)} and {len(theirs)}; give a run of the same stages"
            )
    stages = {node: same for node, same in stages.items() if node.job.status == same.job.status == "succeeded"}
    sources = [pair for pair in stages.items() if not any(node.found or node.stage.parents for node in pair)]
    read = [sum(task.input_bytes for pair in sources for task in pair[i].first_successes().values()) for i in (0, 1)]
    rows = [sum(task.records for pair in sources for task in pair[i].first_successes().values()) for i in (0, 1)]
    first, second = rows if all(rows) else read
    return OtherRun(other, stages, second / first if first and second else 1)


def _shapes(nodes: list[StageNode]) -> list[object]:
    return [(node.stage.call_site, len(node.stage.rdds), len(node.stage.parents)) for node in nodes]


def share_setups(draft: Draft, others: Sequence[OtherRun]) -> None:
    """A stage that ran in one wave shows no warm task, so it takes its warm-up from a run that had more waves."""
    for node in draft.stage_nodes:
        runs = [(draft, node), *((run.draft, run.stages[node]) for run in others if node in run.stages)]
        shown = [each.setup for _, each in runs if each.ran_warm]
        node.ran_cold = not shown
        for owner, each in runs:
            if shown and not each.ran_warm:
                each.setup = max(each.setup, min(round(fmean(shown)), each.longest_setup(owner.held)))


def infer_contention(draft: Draft, others: Sequence[OtherRun]) -> dict[Node, Yaml]:
    """The `cluster_contention` and `executor_contention` of each RDD that has any.

    One log shows the wait for shuffle data, which comes through the executor's own network link. It cannot show
    whether the rest of the time off the CPU went on something shared, so that is only a bound. On one executor
    even CPU time may grow, as its cores share their memory and the garbage collector.
    """
    found: dict[Node, Yaml] = {}
    for node in draft.stage_nodes:
        tasks = node.first_successes().values()
        if not (running := sum(task.run_time for task in tasks)):
            continue
        waiting = min(1, sum(task.fetch_wait for task in tasks) / running)
        off_cpu = max(waiting, 1 - sum(task.cpu_time or 0 for task in tasks) / running)
        at_once = _at_once(draft, node)
        shares = [(0.0, off_cpu), (waiting, 1.0)]
        runs = [
            (_at_once(run.draft, same), same.work / expected, _size(run.draft) == _size(draft))
            for run in others
            if (same := run.stages.get(node)) and same.work and (expected := _work_like(node, same, run.data))
        ]
        # Runs with executors of the same size show the cluster's share. What that leaves of the rest is the executor's.
        alike = [(other[0] / at_once[0] - 1, ratio - 1) for other, ratio, same_size in runs if same_size]
        shares[0] = _fitted(alike) or shares[0]
        unlike = [
            (other[1] / at_once[1] - 1, ratio / (1 + shares[0][0] * (other[0] / at_once[0] - 1)) - 1)
            for other, ratio, same_size in runs
            if not same_size
        ]
        shares[1] = _fitted(unlike) or shares[1]
        for rdd in {node, *node.fills.values()}:
            found[rdd] = {
                key: {"share": round(share, 3), "tasks": count, "at_most": round(most, 3)}
                for key, (share, most), count in zip(_KEYS, shares, _at_once(draft, rdd), strict=True)
                if round(most, 3)
            }
    if others:
        draft.guess("A stage's tasks slow down in step with the number that run at once, as between the logs given.")
    elif any(keys.get(_KEYS[1], {}).get("share") for keys in found.values()):
        draft.guess(
            "The wait for shuffle data grows with the tasks on an executor. Nothing else slows down.",
            when=guess.has_other_cores,
        )
    return found


def _work_like(node: StageNode, other: StageNode, data: float) -> float:
    """What the stage's tasks would take together with the other's partitions and rows, if nothing slowed them."""
    rows = [sum(task.records for task in each.first_successes().values()) for each in (node, other)]
    if all(rows) and not (node.misses or other.misses):  # a task that recomputes reads rows twice
        data = rows[1] / rows[0]
    return max(0, node.work - node.partitions * node.overhead) * data + other.partitions * node.overhead


def _size(draft: Draft) -> int:
    return draft.slots[None].executor


def _at_once(draft: Draft, node: Node) -> tuple[int, ...]:
    """The most of its tasks that ran together, in the cluster and on one executor."""
    profile = profile_name(node.stage.profile) if isinstance(node, StageNode) else None
    return tuple(min(slots, node.partitions) for slots in draft.slots[profile])


def _fitted(points: list[tuple[float, float]]) -> tuple[float, float] | None:
    """The slope of the best line through these and the origin, and the steepest to any one, both within 0 and 1."""
    if not (points := [(x, y) for x, y in points if x]):
        return None
    best = sum(x * y for x, y in points) / sum(x * x for x, _ in points)
    return min(1, max(0, best)), min(1, max(0, *(y / x for x, y in points)))


def recompute_slowdown(scenario: Scenario) -> float:
    """The value with which simulated evictions cost as much time as the recorded ones did."""
    free = with_evictions_simulated(scenario)

    def makespan(slowdown: float) -> float:
        return Simulation(free.replace(cluster=dict(free.cluster) | {"recompute_slowdown": slowdown})).run().makespan

    target, quickest, slower = Simulation(scenario).run().makespan, makespan(1), makespan(3)
    if slower <= quickest:
        return 1
    return round(min(_SLOWEST_RECOMPUTE, max(1, 1 + 2 * (target - quickest) / (slower - quickest))), 2)
