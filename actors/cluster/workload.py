"""What tasks cost and how they go wrong: the part of a scenario that executors act out."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from sparksim.messages import RDD, ExecutorSpec, LaunchTask, TaskBinary

# Takes the launch, the executor, and the time that the lineage gives it there. Returns microseconds.
DurationModel = Callable[[LaunchTask, ExecutorSpec, int], int]


@dataclass(frozen=True)
class TaskFault:
    """Something that goes wrong in some launches of the tasks that compute an RDD, or of all tasks."""

    kind: Literal["fail", "fetch", "slow"]
    rdd: str | None = None
    partitions: Collection[int] | None = None
    host: str | None = None
    executor_id: str | None = None
    # Which of a partition's launches, counted from 1 over the whole application. None is all of them.
    runs: Collection[int] | None = (1,)
    # When it throws, or how long it takes.
    time: int | None = None
    fatal: bool = False
    # Which output cannot be fetched, and of which RDD if the task reads several.
    map_index: int = 0
    source: str | None = None


class StagePlan:
    """What is the same for every task of a stage attempt, worked out once."""

    def __init__(self, binary: TaskBinary, count_records: bool) -> None:
        self.rdds = rdds = list(binary.rdd.stage_rdds())
        self.shuffles = binary.rdd.stage_shuffles()
        self.fixed_time = sum(rdd.time for rdd in rdds if isinstance(rdd.time, int))
        self.varying_times = [rdd.time for rdd in rdds if not isinstance(rdd.time, int)]
        self.has_rows = any(rdd.compute for rdd in rdds)
        # Every task computes the same partition of every RDD, wherever it runs.
        self.uniform = not any(
            rdd.cache
            or rdd.remote_read
            or rdd.compute
            or (rdd.records and count_records)
            or rdd.partitions != binary.rdd.partitions
            for rdd in rdds
        )


class Workload:
    def __init__(
        self,
        faults: Iterable[TaskFault] = (),
        *,
        duration_model: DurationModel | None = None,
        fetch_failure_delay: int = 0,
        kill_delay: int = 0,
        count_records: bool = False,
    ) -> None:
        self.duration_model = duration_model
        self.fetch_failure_delay = fetch_failure_delay
        self.kill_delay = kill_delay
        self.count_records = count_records
        self.plan = lru_cache(maxsize=1024)(lambda binary: StagePlan(binary, count_records))
        self.has_faults = False
        self._faults: dict[tuple[str | None, int | None], list[TaskFault]] = {}
        self._targets: set[str | None] = set()
        self._launches: Counter[tuple[str, int]] = Counter()
        self._stage_launches: Counter[tuple[str, int]] = Counter()
        for fault in faults:
            self.add_fault(fault)

    def add_fault(self, fault: TaskFault) -> None:
        """A fault added during a run counts launches from then on, unless an earlier one had the same target."""
        self.has_faults = True
        self._targets.add(fault.rdd)
        for partition in [None] if fault.partitions is None else fault.partitions:
            self._faults.setdefault((fault.rdd, partition), []).append(fault)

    def faults_of(self, task: LaunchTask, computed: list[tuple[RDD, int]]) -> list[TaskFault]:
        """Counts this launch of these partitions, and returns the faults that strike it."""
        assert task.binary is not None
        runs: list[tuple[str | None, int, int]] = []
        for rdd, partition in computed:
            if rdd.name in self._targets:
                run = self._launches[rdd.name, partition] = self._launches[rdd.name, partition] + 1
                runs.append((rdd.name, partition, run))
        if None in self._targets:
            final = task.binary.rdd.name, task.partition
            run = self._stage_launches[final] = self._stage_launches[final] + 1
            runs.append((None, task.partition, run))
        return [
            fault
            for target, partition, run in runs
            for key in ((target, partition), (target, None))
            for fault in self._faults.get(key, ())
            if (fault.runs is None or run in fault.runs)
            and fault.host in (None, task.host)
            and fault.executor_id in (None, task.executor_id)
        ]
