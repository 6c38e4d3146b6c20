"""What tasks cost and how they go wrong: the part of a scenario that executors act out."""

from collections.abc import Callable
from functools import lru_cache
from random import Random

from sparksim.actors.cluster.memory_store import Block
from sparksim.messages import (
    Action,
    ExecutorSpec,
    LaunchTask,
    RDDNode,
    ShuffleDependency,
    SpoilTasks,
    TaskBinary,
    of_partition,
)
from sparksim.support.forking import Archive, fork

# Takes the launch, the executor, and the seconds that the lineage gives it there. Returns seconds.
DurationModel = Callable[[LaunchTask, ExecutorSpec, float], float]
# How often each partition has been launched, by its RDD's name.
Launches = Archive[tuple[str, int], int]
# One run of a scenario's job can be several Spark jobs. By the id of each: the run's name and its first job's id.
RunsOfJobs = Archive[int, tuple[str, int]]


def parents_first(final: Block, is_cached: Callable[[Block], bool]) -> list[Block]:
    """The partitions that a task computes on its way to this one, in order."""
    computed: list[Block] = []
    seen: set[Block] = set()
    stack = [(final, False)]
    while stack:
        block, expanded = stack.pop()
        if expanded:
            computed.append(block)
        elif block not in seen:
            seen.add(block)
            if not (block[0].cache and is_cached(block)):
                stack.append((block, True))
                stack += [(parent, False) for parent in reversed(block[0].parent_partitions(block[1]))]
    return computed


def shuffles_read(computed: list[Block]) -> list[ShuffleDependency]:
    """A task reads shuffles in the order in which its RDDs name them, and fails at the first that it cannot (EXE-4)."""
    return list({shuffle.shuffle_id: shuffle for rdd, _ in computed for shuffle in rdd.shuffles()}.values())


class StagePlan:
    """What is the same for every task of a stage attempt, worked out once."""

    def __init__(self, binary: TaskBinary) -> None:
        self.rdds = rdds = list(binary.rdd.stage_rdds())
        self.shuffles = shuffles_read(parents_first((binary.rdd, 0), lambda _: False))
        self.fixed_time = sum(rdd.time for rdd in rdds if isinstance(rdd.time, int))
        self.varying_times = [rdd.time for rdd in rdds if not isinstance(rdd.time, int)]
        output = binary.output
        self.commit_time = output.commit_time if isinstance(output, Action) and output.commit else None
        self.has_rows = any(rdd.compute for rdd in rdds)
        # Every task computes the same partition of every RDD, wherever it runs.
        self.uniform = not any(
            rdd.cache or rdd.remote_read or rdd.compute or rdd.relaunch_time or rdd.partitions != binary.rdd.partitions
            for rdd in rdds
        )


class Workload:
    def __init__(
        self,
        *,
        duration_model: DurationModel | None = None,
        fetch_failure_delay: int = 0,
        kill_delay: int = 0,
        cold_start: int = 0,
        move_delay: int = 0,
        storage_memory: int | None = None,
        recompute_slowdown: float = 1,
    ) -> None:
        self.duration_model = duration_model
        self.fetch_failure_delay = fetch_failure_delay
        self.kill_delay = kill_delay
        self.cold_start = cold_start
        self.move_delay = move_delay
        self.run_of: RunsOfJobs = Archive()
        self.storage_memory = storage_memory
        self.recompute_slowdown = recompute_slowdown
        self.plan = lru_cache(maxsize=1024)(StagePlan)
        # The partitions, of any RDD, at which a fault is aimed. None stands for all.
        self.aimed_at: set[int | None] = set()
        # The launches whose time is only a lower bound, by task id, each with the time that it would usually take.
        self.open_ended: dict[int, int] = {}
        # By RDD name and partition. Each fault has the counts of launches from before it was added, which it ignores.
        self._faults: dict[tuple[str | None, int | None], list[tuple[SpoilTasks, Launches]]] = {}
        self._launches: dict[str | None, Launches] = {}
        self._draws: Archive[tuple[int | None, int, int], int] = Archive()

    def time_of(self, rdd: RDDNode, partition: int) -> int:
        """Counts this launch of a partition, and returns what it takes."""
        if rdd.relaunch_time and (launch := self._count(None, rdd, partition)) > 1:
            return rdd.relaunch_time(partition, launch)
        return of_partition(rdd.time, partition)

    def add_fault(self, fault: SpoilTasks) -> None:
        launches = self._launches.setdefault(fault.rdd, Archive())
        entry = fault, Archive() if fault.from_start else fork(launches)
        for partition in [None] if fault.partitions is None else fault.partitions:
            self.aimed_at.add(partition)
            self._faults.setdefault((fault.rdd, partition), []).append(entry)

    def faults_of(self, task: LaunchTask, computed: list[tuple[RDDNode, int]]) -> list[SpoilTasks]:
        """Counts this launch of those partitions at which a fault is aimed, and returns the faults that strike it."""
        assert task.binary is not None
        faults, striking = self._faults, []
        if (None, task.partition) in faults or (None, None) in faults:
            striking += self._faults_aimed_at(None, task, task.binary.rdd, task.partition)
        for rdd, partition in computed:
            if (rdd.name, partition) in faults or (rdd.name, None) in faults:
                striking += self._faults_aimed_at(rdd.name, task, rdd, partition)
        return striking

    def _faults_aimed_at(self, target: str | None, task: LaunchTask, rdd: RDDNode, partition: int) -> list[SpoilTasks]:
        launches, block, striking = self._launches[target], (rdd.name, partition), []
        run = launches[block] = launches.get(block, 0) + 1
        for fault, earlier in (*self._faults.get((target, partition), ()), *self._faults.get((target, None), ())):
            here = fault.host in (None, task.host) and fault.executor_id in (None, task.executor_id)
            picked = fault.runs is None or run - earlier.get(block, 0) in fault.runs
            picked = picked if fault.task_id is None else fault.task_id == task.task_id
            if picked and (fault.chance == 1 or self._is_unlucky(fault, rdd, partition)) and here:
                striking.append(fault)
        return striking

    def _is_unlucky(self, fault: SpoilTasks, rdd: RDDNode, partition: int) -> bool:
        """The draw depends on nothing that ran in between, so each policy meets the same faults."""
        launch = self._count(fault.seed, rdd, partition)
        return Random(repr((fault.seed, rdd.name, rdd.copy, partition, launch))).random() < fault.chance

    def _count(self, purpose: int | None, rdd: RDDNode, partition: int) -> int:
        key = purpose, rdd.id, partition
        self._draws[key] = self._draws.get(key, 0) + 1
        return self._draws[key]
