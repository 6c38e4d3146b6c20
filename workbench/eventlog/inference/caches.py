"""What the log shows of the cache: how large its blocks were, how much room they had, and which were evicted."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from statistics import fmean, median_low

from sparksim.eventlog.inference.draft import CacheNode, Draft, StageNode, Yaml
from sparksim.eventlog.recording import LogStage, Task


class Inputs:
    """What a stage's tasks read if they find all of these RDDs, by their ids, in the cache."""

    def __init__(self, stage: LogStage, caches: dict[int, CacheNode]) -> None:
        rdds = {rdd.id: rdd for rdd in stage.rdds}
        self.caches: list[CacheNode] = []
        self.files = self.shuffles = False
        self._roots = [cache for cache in caches.values() if not cache.narrow]
        stack, seen = [rdd.id for rdd in stage.rdds[:1]], set()
        while stack:
            if (rdd_id := stack.pop()) in seen:
                continue
            seen.add(rdd_id)
            if rdd_id in caches:
                self.caches.append(caches[rdd_id])
            elif rdd_id in rdds:
                self.files |= not rdds[rdd_id].parents
                stack += rdds[rdd_id].parents
            else:
                self.shuffles = True

    def were_passed(self, task: Task, partition: int) -> bool:
        """Whether the task read what lies behind the caches. After Spark 1.x, files show only by their exact size."""
        if task.shuffle_read and not self.shuffles:
            return True
        splits = (root.holders[partition].input_bytes for root in self._roots if partition in root.holders)
        again = task.read_files or any(split and task.input_bytes in (split, 2 * split) for split in splits)
        return again and not self.files


def infer_caches(draft: Draft) -> Yaml:
    """Sizes the cached RDDs. Returns the cluster's keys for its cache, if the log shows enough."""
    caches = [node for node in draft.nodes if isinstance(node, CacheNode)]
    _measure_sizes(draft, caches)
    logged = [size for name, size in draft.log.storage_memory.items() if size and name in draft.log.executors]
    if not logged or not any(cache.block_size and not cache.on_disk for cache in caches):
        for cache in caches:  # no size can matter
            cache.block_size = 0
        return {"recorded_evictions": any(node.strays for node in draft.stage_nodes)}
    _note_unpersisted(draft, caches)
    memory, pressed = median_low(logged), [node for node in draft.stage_nodes if node.misses]
    if not pressed:
        memory = max(memory, _most_held(draft))
    elif sum(cache.block_size * cache.partitions for cache in caches) <= sum(logged):
        # It would all have fitted, so running tasks took the rest of the memory.
        memory = min(memory, max(map(_most_found, pressed)) + max(cache.block_size for cache in caches))
    draft.guess(
        f"With other executors, each has {memory / 2**20:,.0f} MB for cached partitions (`storage_memory`), "
        "and what does not fit is computed again."
    )
    return {"storage_memory": memory, "recorded_evictions": True}


def _measure_sizes(draft: Draft, caches: list[CacheNode]) -> None:
    """Few logs list their blocks. In the rest, a task that reads a cached block counts its size as input."""
    for cache in caches:
        cache.block_size = round(fmean(draft.log.block_sizes.get(cache.rdd_id, {0: 0}).values()))
    readers = [node for node in draft.stage_nodes if node.cached_inputs and not node.reads_files]
    for node in sorted(readers, key=lambda node: len(node.cached_inputs)):
        unknown = [cache for cache in node.cached_inputs if not cache.block_size]
        if unknown and (hits := [task.input_bytes for task in _hits(node)]):
            rest = fmean(hits) - sum(cache.block_size for cache in node.cached_inputs)
            for cache in unknown:
                cache.block_size = max(0, round(rest / len(unknown)))


def _hits(node: StageNode) -> Iterable[Task]:
    return (task for each, task in node.first_successes().items() if each in node.found and each not in node.misses)


def _note_unpersisted(draft: Draft, caches: list[CacheNode]) -> None:
    nodes = sorted(draft.stage_nodes, key=lambda node: node.job.submitted)
    for cache in caches:
        filled = min((task.launched for task in cache.holders.values()), default=draft.horizon)
        when = min((time for time in draft.log.unpersisted.get(cache.rdd_id, ()) if time >= filled), default=None)
        if cache.block_size and when is not None:
            for node in nodes[bisect_left(nodes, when, key=lambda node: node.job.submitted) :][:1]:
                node.frees.append(cache)


def _most_held(draft: Draft) -> int:
    """The most bytes that one executor had of the blocks that can be evicted and were still to be read."""
    last_reader = {cache: node for node in draft.stage_nodes for cache in node.cached_inputs}
    held, most = Counter[str](), 0
    shares: dict[CacheNode, Counter[str]] = {}
    for node in draft.nodes:
        if isinstance(node, CacheNode) and node in last_reader and not node.on_disk:
            blocks = Counter(task.executor for task in node.holders.values())
            shares[node] = Counter({executor: count * node.block_size for executor, count in blocks.items()})
            held += shares[node]
            most = max([most, *held.values()])
        elif isinstance(node, StageNode):
            for cache in shares.keys() & node.cached_inputs:
                if last_reader[cache] is node:
                    held -= shares[cache]
    return most


def _most_found(node: StageNode) -> int:
    """The most bytes that the stage found in one executor's cache."""
    hits = Counter(task.executor for task in _hits(node))
    return max(hits.values(), default=0) * sum(cache.block_size for cache in node.cached_inputs)


def split_off_recomputing(draft: Draft, node: StageNode) -> None:
    """A full heap slows every task, so each is taken to need only what the quicker cache hits took."""
    done = node.first_successes()
    root = next(iter(node.cached_inputs))
    while root.narrow and isinstance(root.narrow[0], CacheNode):
        root = root.narrow[0]
    sizes = {each: max(1, root.holders[each].records) if each in root.holders else 1 for each in done}
    rates = sorted(node.time[each] / sizes[each] for each in done if each in node.found and each not in node.misses)
    for partition in node.found & done.keys():
        time = node.time[partition]
        if rates:
            needed = round(rates[len(rates) // 4] * sizes[partition])
        else:
            needed = time - (draft.work(root.holders[partition]) if partition in root.holders else 0)
        node.time[partition] = max(0, min(time, needed))
        node.recompute[partition] = time - node.time[partition]
    draft.guess("Some tasks of {} computed evicted input again (`recompute`), and slowed the rest.", node.name)
