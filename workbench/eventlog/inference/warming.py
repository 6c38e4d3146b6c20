"""What an executor's first tasks pay and its later ones do not, as it loads a stage's code and compiles it.

It belongs to the executor: left in those tasks' times, it would be paid by as many of them on any cluster.
"""

from collections import Counter, defaultdict
from math import sqrt
from statistics import fmean, median, median_low, stdev

from sparksim.eventlog.inference.draft import Draft, StageNode
from sparksim.eventlog.recording import Task

_SAME_WAVE = 100  # milliseconds, over which an executor's first tasks of a stage are launched
_CLEAR = 3  # standard errors, beyond which a difference between two groups of tasks is not put down to chance
_FEWEST = 5  # tasks in the two groups together


def measure_setup(draft: Draft) -> None:
    warm: dict[StageNode, list[int]] = {}
    for node in draft.stage_nodes:
        tasks = sorted((task for tasks in node.launches.values() for task in tasks), key=lambda task: task.id)
        launched = Counter[str]()
        for task in tasks:
            node.first_on.setdefault(task.executor, task)
            node.waves[task.id] = launched[task.executor] // max(1, draft.log.executors[task.executor].cores)
            launched[task.executor] += 1
        warm[node] = [
            task.deserialize_time
            for task in tasks
            if task.succeeded
            and task.launched > (first := node.first_on[task.executor]).launched + first.deserialize_time
        ]
    overall = median_low([time for times in warm.values() for time in times] or [0])
    for node, times in warm.items():
        if loads := [task.deserialize_time for task in node.first_on.values() if task.succeeded]:
            loading = max(0, round(fmean(loads)) - median_low(times or [overall]))
            running, *node.warmup = _warming_up(draft, node) or [0]
            node.setup = min(loading + running, node.longest_setup(draft.held))
        if node.setup:
            draft.guess("An executor pays once for the extra time that its first tasks of a stage took (`setup`).")
    _measure_cold_start(draft)


def _measure_cold_start(draft: Draft) -> None:
    """The part of each set-up that went on loading Spark itself, on executors that had run nothing before."""
    very_first: dict[str, int] = {}
    for task in draft.log.tasks.values():
        very_first[task.executor] = min(task.id, very_first.get(task.executor, task.id))
    firsts = {node: [task for task in node.first_on.values() if task.succeeded] for node in draft.stage_nodes}
    later = [task.deserialize_time for each in firsts.values() for task in each if task.id > very_first[task.executor]]
    if later:
        usual = median_low(later)
        for node, tasks in firsts.items():
            excess = sum(task.deserialize_time - usual for task in tasks if task.id == very_first[task.executor])
            node.cold_start = min(node.setup, max(0, excess // max(1, len(tasks))))


def _warming_up(draft: Draft, node: StageNode) -> list[int]:
    """How much longer each wave ran than the last ones did, from the first wave on, for as long as that is clear."""
    if node.misses:
        return []
    cold: list[Task] = []
    waves: dict[int, list[Task]] = defaultdict(list)
    first_end: dict[str, int] = {}
    for task in sorted(node.first_successes().values(), key=lambda task: task.launched + draft.held[task.id]):
        first = node.first_on[task.executor]
        if task.launched >= first_end.setdefault(task.executor, task.launched + max(1, draft.held[task.id])):
            waves[node.waves[task.id]].append(task)
        elif task.launched <= first.launched + first.deserialize_time + _SAME_WAVE:
            cold.append(task)
    node.ran_warm = bool(waves)
    # The last waves stand for a warm executor. They hold a quarter of the later tasks, and enough to judge by.
    steady: list[Task] = []
    count = sum(map(len, waves.values()))
    while waves and (4 * len(steady) < count or len(steady) + len(cold) < _FEWEST):
        steady += waves.pop(max(waves))
    found: list[int] = []
    tasks = cold
    while excess := _excess(draft, tasks, steady):
        found.append(min(excess, found[-1], *map(draft.work, tasks)) if found else excess)
        tasks = waves[len(found)]
    return found


def _excess(draft: Draft, tasks: list[Task], steady: list[Task]) -> int:
    """How much longer these ran than the steady ones, or 0 if their size or chance explains it."""
    if len(tasks) < 2 or not steady or len(tasks) + len(steady) < _FEWEST:
        return 0
    size, rows = median(task.input_bytes + task.shuffle_read for task in steady), median(t.records for t in steady)
    usual = median(draft.work(task) - task.deserialize_time for task in steady)

    def extra(task: Task) -> float:
        """Spark SQL starts with the largest files, and that is no warm-up."""
        larger = max(1, (task.input_bytes + task.shuffle_read) / max(1, size), task.records / max(1, rows))
        return draft.work(task) - task.deserialize_time - usual * larger

    early, late = [*map(extra, tasks)], [*map(extra, steady)]
    # The wider spread stands for both, so that one slow task in a small wave proves nothing.
    spread = max(stdev(times) for times in (early, late) if len(times) > 1)
    excess = min(fmean(early) - max(0, fmean(late)), median(early))
    return round(excess) if excess > _CLEAR * spread * sqrt(1 / len(early) + 1 / len(late)) else 0
