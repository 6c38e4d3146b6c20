"""Which task set gets a slot, and how far from its data."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any

from sparksim import messages as m
from sparksim.actors.runtime import address
from sparksim.checking.indexes import Lowest
from sparksim.checking.invariant import Invariant, describe, is_stock
from sparksim.checking.ledger import ExecutorRecord, RoundRecord, TaskSetRecord
from sparksim.checking.observer import after, on
from sparksim.policies import FairOrdering, FifoOrdering, LocalityPolicy, Policies
from sparksim.scenario import Pool

PROCESS_LOCAL, NODE_LOCAL, NO_PREF, RACK_LOCAL, ANY = m.TaskLocality


def _waits(policies: Policies) -> dict[m.TaskLocality, int] | None:
    policy = policies.locality
    if policies.placement is not None or not is_stock(policy, LocalityPolicy, "wait"):
        return None
    seconds = {PROCESS_LOCAL: policy.process, NODE_LOCAL: policy.node, NO_PREF: 0, RACK_LOCAL: policy.rack}
    return {level: round(wait * m.SECOND) for level, wait in seconds.items()}


def _slot_is_left(judge: Invariant, record: TaskSetRecord) -> bool:
    """Whether the round that has just ended left room for one more task of this set."""
    profile, executors = judge.profiles[record.task_set.profile], judge.ledger.executors
    offered = (executors[offer.executor_id] for offer in judge.ledger.round.offers.offers if offer.cores)
    return any(judge.room_on(executor).slots(profile) for executor in offered)


class LocalityIsWaitedFor(Invariant):
    """A launch is as local as its label says, and goes further only after the waits of LOC-4 have run."""

    def start(self) -> None:
        self._waits = _waits(self.policies)
        # When each executor was first offered, for as long as it is alive (LOC-2).
        self._alive_since: dict[str, int] = {}
        self._last_full: m.ResourceOffers | None = None
        # The same executors in the same order, by where they are.
        self._on_host: defaultdict[str, dict[str, None]] = defaultdict(dict)
        self._in_rack: defaultdict[str | None, dict[str, None]] = defaultdict(dict)
        self._serial: dict[tuple[int, int], int] = {}
        # The last reset that must have happened: its time, and the level that it went back to (LOC-5).
        self._resets: dict[TaskSetRecord, tuple[int, m.TaskLocality]] = {}
        # The sets that cannot have rejected an offer since then.
        self._clean: set[TaskSetRecord] = set()

    @on(m.ResourceOffers, to=address.TASK_SCHEDULER)
    def offered(self, message: m.ResourceOffers) -> None:
        offers = () if message is self._last_full else message.offers
        self._last_full = message if message.full else self._last_full
        for offer in offers:
            if (executor_id := offer.executor_id) not in self._alive_since:
                self._alive_since[executor_id] = len(self._serial)
                host = self.ledger.executors[executor_id].host
                self._on_host[host][executor_id] = self._in_rack[self.checker.rack_of(host)][executor_id] = None

    @on(m.SparkListenerExecutorRemoved)
    def removed(self, event: m.SparkListenerExecutorRemoved) -> None:
        if executor := self.ledger.executors.get(event.executor_id):
            self._on_host[executor.host].pop(executor.id, None)
            self._in_rack[self.checker.rack_of(executor.host)].pop(executor.id, None)

    @on(m.TaskSetAdded)
    def added(self, event: m.TaskSetAdded) -> None:
        self._serial[event.task_set.stage_id, event.task_set.stage_attempt] = len(self._serial)

    @on(m.TaskLaunched)
    def launched(self, event: m.TaskLaunched) -> None:
        task = event.task
        record = self.ledger.task_sets[task.stage_id, task.stage_attempt]
        wanted = record.task_set.locations[task.index] if record.task_set.locations else ()
        if not wanted:
            return
        if task.locality < self._distance(wanted, task.executor_id, task.host):
            self.fail(f"{describe(task)} is labelled {task.locality.name} on {task.host}, which it is not", task)
        # A first copy has been waiting all along, so its better levels can only have been passed by the clock.
        if self._waits is None or task.attempt or task.locality < RACK_LOCAL or record.task_set.barrier:
            return
        since, level = self._resets.get(record, (record.created, PROCESS_LOCAL))
        needed = sum(self._waits[better] for better in self._levels(record, wanted) if level <= better < task.locality)
        if event.time - since < needed:
            self.fail(
                f"{describe(task)} launches at {task.locality.name} after waiting {(event.time - since) / m.SECOND:g}s "
                f"of {needed / m.SECOND:g}s",
                task,
            )

    @after(m.ResourceOffers, to=address.TASK_SCHEDULER)
    def round_over(self, message: m.ResourceOffers) -> None:
        launches = self.ledger.round.launches
        if not any(offer.cores >= profile.task_cpus for offer in message.offers for profile in self.profiles):
            return
        # The set that took the last slot rejected none, unless it is choosy in other ways than locality.
        last = launches[-1].task_set if launches and not _slot_is_left(self, launches[-1].task_set) else None
        own = [copy.task for copy in launches if copy.task_set is last]
        if self.checker.exclusions.enabled or any(task.speculative for task in own):
            last = None
        if last and last.all_have_locations and (message.full or last in self._clean):
            labels = [task.locality for task in own]
            self._resets[last] = self.checker.now, labels[-1] if self.policies.locality.legacy_reset else min(labels)
            self._clean.add(last)
        self._clean &= {last}

    def _distance(self, wanted: m.Locations, executor_id: str, host: str) -> m.TaskLocality:
        if any(place.executor_id == executor_id or (place.hdfs_cached and place.host == host) for place in wanted):
            return PROCESS_LOCAL
        if any(place.host == host for place in wanted):
            return NODE_LOCAL
        rack_of = self.checker.rack_of
        return RACK_LOCAL if rack_of(host) and any(rack_of(place.host) == rack_of(host) for place in wanted) else ANY

    def _levels(self, record: TaskSetRecord, wanted: m.Locations) -> set[m.TaskLocality]:
        """The levels better than ANY at which an executor has been there for this task ever since its set was made."""
        serial = self._serial[record.task_set.stage_id, record.task_set.stage_attempt]

        def all_along(executor_ids: Iterable[str]) -> Iterator[ExecutorRecord]:
            early = takewhile(lambda each: self._alive_since.get(each, m.NEVER) <= serial, executor_ids)
            return (executor for executor in map(self.ledger.executors.__getitem__, early) if executor.active)

        levels = set()
        for place in wanted:
            if place.executor_id and any(all_along([place.executor_id])):
                # Beside tasks with no preference, a launch on the right host needs no wait (LOC-3).
                levels |= {NODE_LOCAL, PROCESS_LOCAL} if record.all_have_locations else {NODE_LOCAL}
            if any(all_along(self._on_host[place.host])):
                levels.add(NODE_LOCAL)
            in_rack = all_along(self._in_rack[rack] if (rack := self.checker.rack_of(place.host)) else ())
            if any(self._distance(wanted, executor.id, executor.host) is RACK_LOCAL for executor in in_rack):
                levels.add(RACK_LOCAL)
        return levels


class LocalityWaitEnds(Invariant):
    """A task set that keeps rejecting free slots leaves each level within that level's wait (LOC-5)."""

    def start(self) -> None:
        self._waits = None if self.policies.locality.legacy_reset else _waits(self.policies)
        # For each set that is rejecting: at which level, since when, and in which round it last did.
        self._rejecting: dict[TaskSetRecord, tuple[m.TaskLocality, int, RoundRecord]] = {}

    @on(m.TaskSetHeldOut)
    def declined(self, event: m.TaskSetHeldOut) -> None:
        if self._waits is None or event.cause != "locality_wait":
            return
        record = self.ledger.task_sets[event.stage_id, event.stage_attempt]
        level, since, last = self._rejecting.get(record, (None, 0, None))
        if level is not event.allowed:
            since = event.time
        elif last is not self.ledger.round and event.time - since >= self._waits[level] > 0:
            self.fail(
                f"task set {record.name} has held out for {level.name} for {(event.time - since) / m.SECOND:g}s "
                f"beside free slots, and the wait is {self._waits[level] / m.SECOND:g}s"
            )
        self._rejecting[record] = event.allowed, since, self.ledger.round

    @after(m.ResourceOffers, to=address.TASK_SCHEDULER)
    def round_over(self, message: m.ResourceOffers) -> None:
        for copy in self.ledger.round.launches if message.full and self._rejecting else ():
            if copy.task_set in self._rejecting and self._rejecting[copy.task_set][2] is not self.ledger.round:
                del self._rejecting[copy.task_set]

    @on(m.ExecutorLost, m.DecommissionExecutors, m.ExecutorAdded, m.LaunchedExecutor)
    def levels_change(self, _: m.Message) -> None:
        self._rejecting.clear()


class PoolOrder(Invariant):
    """A task that could run anywhere never waits while a slot stays free, or goes to a set that ranks below its own."""

    def start(self) -> None:
        ordering, pools = type(self.policies.ordering), self.checker.scenario.pools
        stock = ordering in (FifoOrdering, FairOrdering) and self.policies.placement is None
        self._applies = stock and not self.checker.exclusions.enabled
        self._fair = ordering is FairOrdering
        self._pools = defaultdict(Pool, {"default": Pool(mode="FAIR")} if pools is None else pools)
        # The running tasks of each task set and of each pool, as the round began.
        self._running: dict[TaskSetRecord, int] = {}
        self._running_in: Counter[str] = Counter()
        # By profile, as only sets with the same profile want the same slots: the pools in which a task that could run
        # anywhere waits, and those task sets in each.
        self._queues: dict[int, tuple[Lowest[str], defaultdict[str, Lowest[TaskSetRecord]]]] = {}
        self._changed: Iterable[TaskSetRecord] = ()

    @on(m.ResourceOffers, to=address.TASK_SCHEDULER)
    def round_begins(self, _: m.ResourceOffers) -> None:
        self._changed = self.ledger.round.changed_sets

    @after(m.ResourceOffers, to=address.TASK_SCHEDULER)
    def round_over(self, _: m.ResourceOffers) -> None:
        if not self._applies:
            return
        launched = Counter(copy.task_set for copy in self.ledger.round.launches)
        for record in dict.fromkeys([*self._changed, *self.ledger.round.changed_sets]):
            self._rank_again(record, record.running - launched.get(record, 0))
        for profile, (pools, task_sets) in self._queues.items():
            if (pool := pools.first()) is None or (first := task_sets[pool].first()) is None:
                continue
            if _slot_is_left(self, first):
                self.fail(f"task set {first.name} has a task waiting, and a round leaves a slot free")
            last = max((each for each in launched if each.task_set.profile == profile), key=self._rank, default=first)
            if last is not first and self._rank(first) < self._rank(last):
                self.fail(f"task set {last.name} gets a slot while {first.name}, which ranks before it, waits")

    def _rank_again(self, record: TaskSetRecord, running: int) -> None:
        pool, task_set = self._pool_of(record), record.task_set
        self._running_in[pool] += running - self._running.get(record, 0)
        self._running[record] = running
        eager = not (record.zombie or record.waiting <= record.miscounted or task_set.locations or task_set.barrier)
        if task_set.profile not in self._queues:
            self._queues[task_set.profile] = Lowest(), defaultdict(Lowest)
        self._queues[task_set.profile][1][pool].place(record, self._rank_in_pool(record) if eager else None)
        for pools, task_sets in self._queues.values():
            pools.place(pool, self._rank_of_pool(pool) if task_sets[pool].first() else None)

    # POOL-1 to POOL-5, as things stood when the round began

    def _rank(self, record: TaskSetRecord) -> tuple[Any, Any]:
        return self._rank_of_pool(self._pool_of(record)), self._rank_in_pool(record)

    def _rank_of_pool(self, name: str) -> tuple[bool, float, str]:
        pool, running = self._pools[name], self._running_in[name]
        needy = running < pool.min_share
        return not needy, running / (pool.min_share if needy else pool.weight), name

    def _rank_in_pool(self, record: TaskSetRecord) -> tuple[int, object]:
        if self._fair and self._pools[self._pool_of(record)].mode == "FAIR":
            return self._running[record], f"TaskSet_{record.name}"
        return record.task_set.priority, record.task_set.stage_id

    def _pool_of(self, record: TaskSetRecord) -> str:
        properties = record.task_set.properties
        return (self._fair and properties and properties.pool) or "default"
