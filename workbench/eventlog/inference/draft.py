"""The scenario under construction, which the steps of the inference fill in turn."""

from dataclasses import dataclass, field
from typing import Any

from sparksim.eventlog.guess import Guess, Premise
from sparksim.eventlog.recording import LogJob, LogStage, Recording, Task
from sparksim.scenario.lineage import Slots

Yaml = dict[str, Any]


@dataclass(eq=False)
class Node:
    """One RDD of the scenario: all that a stage computes in one go, or a cached RDD within a stage.

    A log times whole tasks, so the RDDs in between can be left out with no loss.
    """

    name: str
    partitions: int
    narrow: list["Node"] = field(default_factory=list)
    shuffle: list["Node"] = field(default_factory=list)
    cogroup: bool = False
    time: dict[int, int] = field(default_factory=dict)  # milliseconds, by partition
    locations: dict[int, str] = field(default_factory=dict)
    replicas: int | None = None  # of its input, if that is stored on whichever hosts the cluster has
    skew: dict[int, int] = field(default_factory=dict)
    cut: Yaml | None = None
    follows_shuffle: bool = False  # its tasks prefer the hosts that hold their shuffle input (PREF-3)


@dataclass(eq=False)
class CacheNode(Node):
    holders: dict[int, Task] = field(default_factory=dict)  # the task that last cached each partition
    rdd_id: int = 0
    on_disk: bool = False
    block_size: int = 0
    evicted: bool = False  # by the stage that was added last


@dataclass(eq=False, kw_only=True)
class StageNode(Node):
    stage: LogStage
    job: LogJob  # the first that needed it
    wanted: list[int]  # the partitions that were asked for: fewer than all, for `take`
    launches: dict[int, list[Task]] = field(default_factory=dict)  # by partition, in order, over all attempts
    fills: dict[int, CacheNode] = field(default_factory=dict)  # the cached RDD that each partition had to compute
    reads: list[tuple[CacheNode, int]] = field(default_factory=list)  # the blocks that it found cached
    follow_cache: set[int] = field(default_factory=set)  # the partitions that preferred a cached block
    cached_inputs: list[CacheNode] = field(default_factory=list)  # the nearest, of those that were filled before
    reads_files: bool = False  # beside those
    found: set[int] = field(default_factory=set)  # the partitions whose inputs had all been cached
    misses: set[int] = field(default_factory=set)  # those of them that computed one again all the same
    strays: bool = False  # evictions decided where its tasks ran
    recompute: dict[int, int] = field(default_factory=dict)
    frees: list[CacheNode] = field(default_factory=list)
    first_on: dict[str, Task] = field(default_factory=dict)  # by executor
    planning: int = 0
    setup: int = 0
    overhead: float = 0
    keys: int = 0
    ran_cold: bool = False  # no log shows a warm task of it
    cold_start: int = 0  # the part of the set-up that executors paid because they had run nothing before
    warmup: list[int] = field(default_factory=list)  # the extra time of a task in each later wave
    waves: dict[int, int] = field(default_factory=dict)  # by task id: how many its executor had run, for each core
    ran_warm: bool = False  # some task began on an executor that had finished another
    work: int = 0  # of all its tasks, without set-up and recomputing

    def longest_setup(self, held: dict[int, int]) -> int:
        """No task can have paid more than it took."""
        done = self.first_successes().values()
        ends = (task.launched + held[task.id] - self.first_on[task.executor].launched for task in done)
        return max(0, min(ends, default=0))

    def first_successes(self) -> dict[int, Task]:
        found = {}
        for partition, tasks in self.launches.items():
            if successes := [task for task in tasks if task.succeeded]:
                found[partition] = min(successes, key=lambda task: task.finished or 0)
        return found

    def beaten(self) -> dict[int, tuple[Task, Task]]:
        """Each straggler that lost to a speculative copy, with that copy, by the straggler's id."""
        return {
            task.id: (task, winner)
            for partition, winner in self.first_successes().items()
            if winner.speculative
            for task in self.launches[partition]
            if task.id < winner.id and (task.finished is None or task.finished >= winner.launched)
        }


@dataclass
class Draft:
    log: Recording
    jobs: list[LogJob]  # those to replay, in order of submission
    horizon: int  # the replay covers the log up to here
    master: str | None = None  # as the scenario gives it
    held: dict[int, int] = field(default_factory=dict)  # how long each task held its core, by task id
    slowdown: dict[str, float] = field(default_factory=dict)  # of the executors that are known to be slow
    warmup: dict[str, int] = field(default_factory=dict)  # from an executor's registration until it could take tasks
    usual_warmup: int = 0
    replicas: list[int] = field(default_factory=list)  # of the input, as each run of the application shows them
    slots: dict[str | None, Slots] = field(default_factory=dict)  # by resource profile
    nodes: list[Node] = field(default_factory=list)  # parents first
    by_stage: dict[int, StageNode] = field(default_factory=dict)
    faults: list[Yaml] = field(default_factory=list)
    exhausted: set[str] = field(default_factory=set)  # the executors that a fault on a task kills
    _guesses: dict[tuple[str, Premise | None], list[str]] = field(default_factory=dict)

    @property
    def stage_nodes(self) -> list[StageNode]:
        return [node for node in self.nodes if isinstance(node, StageNode)]

    def work(self, task: Task) -> int:
        """How long the task would have held a core of a healthy executor."""
        return round(self.held[task.id] / self.slowdown.get(task.executor, 1))

    def guess(self, sentence: str, subject: str | None = None, *, when: Premise | None = None) -> None:
        """Notes an assumption once. `{}` in the sentence stands for all the subjects that it was made about.

        If a what-if can outdate it, `when` says whether it still holds.
        """
        subjects = self._guesses.setdefault((sentence, when), [])
        if subject is not None and subject not in subjects[-1:]:
            subjects.append(subject)

    @property
    def guesses(self) -> list[str]:
        return [Guess(text, subjects, when) for (text, when), subjects in self._guesses.items()]

    def clock(self, timestamp: int) -> float:
        """A log's timestamp on the scenario's clock."""
        return seconds(max(0, timestamp - self.log.started))


def seconds(milliseconds: float) -> float:
    whole = round(milliseconds)
    return whole // 1000 if whole % 1000 == 0 else whole / 1000
