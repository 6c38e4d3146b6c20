"""Working out, as a task starts, how long it will take and how it will end."""

from collections import Counter
from collections.abc import Sequence
from itertools import repeat
from numbers import Real
from typing import Any

from sparksim import messages as m
from sparksim.actors.cluster.block_manager import BlockManager
from sparksim.actors.cluster.memory_store import Block
from sparksim.actors.cluster.physical import Process
from sparksim.actors.cluster.rows import Products, compute_rows
from sparksim.actors.cluster.warming import Warming
from sparksim.actors.cluster.workload import Workload, parents_first, shuffles_read
from sparksim.actors.runtime import Timer
from sparksim.policies import PolicyError

OUT_OF_MEMORY = m.ExceptionFailure(description="java.lang.OutOfMemoryError")


class TaskRun:
    """One launch on its executor."""

    __slots__ = ("commit_time", "duration", "failure", "products", "task", "timer", "to_cache")
    timer: Timer

    def __init__(self, task: m.LaunchTask) -> None:
        self.task = task
        self.duration = 0
        self.failure: m.TaskEndReason | None = None
        # None unless it writes through a commit protocol.
        self.commit_time: int | None = None
        self.to_cache: Sequence[Block] = ()
        self.products: Products | None = None


class TaskRunner:
    __slots__ = ("_blocks", "_process", "_slowdown", "_warming", "_workload")

    def __init__(self, workload: Workload, blocks: BlockManager, process: Process) -> None:
        self._workload = workload
        self._blocks = blocks
        self._process = process
        self._slowdown = None if process.spec.slowdown == 1 else process.spec.slowdown
        self._warming: Warming | None = None

    @property
    def warming(self) -> Warming:
        self._warming = self._warming or Warming(self._workload, self._process.spec.cores)
        return self._warming

    def prepare(self, task: m.LaunchTask, wait: int = 0) -> TaskRun:
        """Works out the length and the outcome of a task that starts after `wait`, and fetches its shuffle input."""
        run, workload, partition, binary = TaskRun(task), self._workload, task.partition, task.binary
        if binary is None:  # a task set made by hand costs what the duration model says
            run.duration = self._modelled(task, 0)
            return run
        plan = workload.plan(binary)
        run.commit_time = plan.commit_time
        if binary.rdd.frees:
            self._blocks.free_for(binary.rdd)
        cached: dict[Block, Process] = {}
        at_risk = bool(aimed_at := workload.aimed_at)
        if plan.uniform:
            duration, shuffles = plan.fixed_time, plan.shuffles
            for times in plan.varying_times:
                duration += times[partition]
            at_risk = at_risk and (partition in aimed_at or None in aimed_at)
            computed = list(zip(plan.rdds, repeat(partition))) if at_risk else []
        else:
            computed = self._walk(binary.rdd, partition, cached)
            duration = self._cost(task, computed, cached)
            shuffles = shuffles_read(computed)
            run.to_cache = [block for block in computed if block[0].cache]
        if (final := binary.rdd).setup or final.warmup or workload.cold_start:
            duration += self.warming.extra_time(final, task.launch_time + wait)
        if self._slowdown:
            duration = round(duration * self._slowdown)
        run.duration = self._modelled(task, duration) if workload.duration_model else duration
        faults = workload.faults_of(task, computed) if at_risk else ()
        if not self._process.answering:
            return run
        inputs: dict[int, m.MapOutputStatuses] = {}
        for shuffle in shuffles:
            broken = _broken(faults, shuffle, computed) if faults else None
            fetched = self._blocks.fetch(task, shuffle.shuffle_id, broken.map_index if broken else None)
            if type(fetched) is not m.MapOutputStatuses:
                assert isinstance(fetched, m.FetchFailed)
                run.failure = fetched
                delay = broken.time if broken and broken.time is not None else workload.fetch_failure_delay
                run.duration = 0 if fetched.executor_id is None else delay
                return run
            inputs[shuffle.shuffle_id] = fetched
        if faults:
            usual = run.duration
            _apply(faults, run)
            if run.failure is None and any(fault.at_least for fault in faults):
                workload.open_ended[task.task_id], run.duration = usual, max(usual, run.duration)
        if plan.has_rows and run.failure is None:
            stored: dict[Block, Any] = {block: at.blocks[block[0].id, block[1]] for block, at in cached.items()}
            try:
                run.products = compute_rows(binary, computed, stored, inputs, self._blocks, partition)
            except Exception as error:  # the user's function threw, which is an ordinary task failure
                run.failure = m.ExceptionFailure(description=f"{type(error).__name__}: {error}")
        return run

    def _walk(self, final: m.RDDNode, partition: int, cached: dict[Block, Process]) -> list[Block]:
        """The partitions to compute, parents first. Those that can be read from a cache go into `cached`."""

        def is_cached(block: Block) -> bool:
            if holder := self._blocks.holder_of(*block):
                cached[block] = holder
                holder.memory.touch(block)
            return holder is not None

        return parents_first((final, partition), is_cached)

    def _cost(self, task: m.LaunchTask, computed: list[Block], cached: dict[Block, Process]) -> int:
        host = self._process.spec.host
        duration = sum(rdd.remote_read for (rdd, _), holder in cached.items() if holder.spec.host != host)
        if self._workload.storage_memory is not None:
            duration += self._want_of_memory(computed)
        for rdd, partition in computed:
            duration += self._workload.time_of(rdd, partition)
            if not rdd.remote_read:
                continue
            if rdd.locations and rdd.locations[partition]:
                away = all(location.host != host for location in rdd.locations[partition])
            else:  # its data is wherever its parents' is
                away = bool(rdd.dependencies) and task.locality >= m.TaskLocality.RACK_LOCAL
            duration += rdd.remote_read if away else 0
        return duration

    def _want_of_memory(self, computed: list[Block]) -> int:
        """The time to compute again the cached blocks that were evicted, or that do not fit in memory (MEM-2)."""
        readers: Counter[Block] = Counter()
        factors: dict[Block, float] = {}
        extra = 0.0
        for block in reversed(computed):
            rdd, partition = block
            own: float = readers[block] if rdd.cache and not self._blocks.would_keep(rdd) else 1
            if self._blocks.was_evicted(block):
                own = max(own, 1) * self._workload.recompute_slowdown
            factor = max(own, factors.get(block, 1))
            extra += (factor - 1) * m.of_partition(rdd.time, partition)
            for parent in rdd.parent_partitions(partition):
                readers[parent] += 1
                factors[parent] = max(factor, factors.get(parent, 1))
        return round(extra)

    def _modelled(self, task: m.LaunchTask, planned: int) -> int:
        model = self._workload.duration_model
        duration: object = model(task, self._process.spec, planned / m.SECOND) if model else planned / m.SECOND
        if (
            not isinstance(duration, Real)
            or isinstance(duration, bool)
            or not 0 <= float(duration) * m.SECOND < m.NEVER
        ):
            raise PolicyError(f"the duration model returned {duration!r}, not a number of seconds")
        return round(float(duration) * m.SECOND)


def _broken(faults: Sequence[m.SpoilTasks], shuffle: m.ShuffleDependency, computed: list[Block]) -> m.SpoilTasks | None:
    """The fault that makes the fetch of this shuffle fail, if there is one."""
    for fault in faults:
        if fault.kind != "fetch" or fault.map_index >= shuffle.rdd.partitions:
            continue
        # A fault that names a shuffle reader means that reader's input, and not another in the same stage.
        own = [read for rdd, _ in computed if rdd.name == fault.rdd for read in rdd.shuffles()]
        if fault.source == shuffle.rdd.name or (fault.source is None and (not own or shuffle in own)):
            return fault
    return None


def _apply(faults: Sequence[m.SpoilTasks], run: TaskRun) -> None:
    """Applies the faults that slow the task or fail it. Of several failures, the earliest ends it."""
    for fault in faults:
        if fault.kind == "slow" and fault.time is not None:
            run.duration = fault.time
    ends = [
        (run.duration if f.time is None else f.time, f.kind, f.fatal) for f in faults if f.kind in ("fail", "memory")
    ]
    if ends:
        run.duration, kind, fatal = min(ends)
        run.failure = OUT_OF_MEMORY if kind == "memory" else m.ExceptionFailure(fatal=fatal)
