"""How many slots there were at each moment, and what filled them."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise

from sparksim.analysis.history import History
from sparksim.analysis.records import Attempt, ExecutorHistory, Launch
from sparksim.messages import NEVER
from sparksim.policies import ResourceProfile, settings
from sparksim.scenario.faults import Delay
from sparksim.scenario.resolve import default_cores
from sparksim.scenario.values import microseconds

Interval = tuple[int, int]


class Level:
    """A count that changes in steps, made of (since, until, amount) blocks."""

    def __init__(self, blocks: Iterable[tuple[int, int, int]]) -> None:
        changes: defaultdict[int, int] = defaultdict(int, {-1: 0})
        for since, until, amount in blocks:
            if since < until:
                changes[since] += amount
                changes[until] -= amount
        self.times = sorted(time for time, change in changes.items() if change or time < 0)
        self.values = list(accumulate(map(changes.__getitem__, self.times)))

    def at(self, time: int) -> int:
        return self.values[bisect_right(self.times, time) - 1]

    def last_crossing(self, time: int) -> int:
        """Since when, just before this time, it has been above zero; or since when it has not."""
        index = bisect_right(self.times, time - 1) - 1
        while index and (self.values[index - 1] > 0) == (self.values[index] > 0):
            index -= 1
        return self.times[index]

    def peak(self, since: int, until: int) -> int:
        return max(map(self.at, (since, *self.changes(since, until))))

    def area(self, since: int, until: int) -> int:
        """The count summed over this time."""
        return sum(self.at(a) * (b - a) for a, b in pairwise([since, *self.changes(since, until), until]))

    def at_least(self, amount: int) -> list[Interval]:
        """When it stood at this positive amount or higher."""
        return [times for times, value in zip(pairwise(self.times), self.values, strict=False) if value >= amount]

    def changes(self, since: int, until: int) -> list[int]:
        """The moments strictly between these two at which it steps."""
        return self.times[bisect_right(self.times, since) : bisect_right(self.times, until - 1)]


def merged(intervals: Iterable[Interval]) -> list[Interval]:
    union: list[Interval] = []
    for since, until in sorted(intervals):
        if union and since <= union[-1][1]:
            union[-1] = union[-1][0], max(union[-1][1], until)
        elif since < until:
            union.append((since, until))
    return union


class Occupancy:
    """As the tasks of one resource profile see it: a task of any profile fills one slot, and the rest are theirs."""

    def __init__(self, history: History, profile_id: int = 0) -> None:
        self._history = history
        self._profile = profile = history.profiles[profile_id]
        self._views = {profile_id: self}
        executors = [executor for executor in history.executors.values() if profile.suits(executor.profile)]
        launches = [launch for executor in executors for launch in executor.launches]
        # The slots that are offered, and those on other executors that a task still holds.
        self.slots = Level(block for executor in executors for block in self._slots(executor))
        self.busy = Level((each.started, each.ended, 1) for each in launches)
        self._stalls = _stalls(history)
        self.unheard = Level((self.held_from(each), each.ended, 1) for each in launches if self._stalls)
        self.failing = Level((each.started, self.held_from(each), 1) for each in launches if each.fate == "failed")
        self.redoing = Level(
            (each.started, min(each.redone_by, self.held_from(each)), 1)
            for each in launches
            if each.redo and each.fate == "useful"
        )
        self.requested = Level(_requested(history, profile))
        self.levels = self.slots, self.busy, self.unheard, self.failing, self.redoing, self.requested
        self._queues: dict[Attempt, Level] = {}
        self._passed_over: dict[Attempt, dict[str, Level]] = {}

    def of(self, attempt: Attempt) -> "Occupancy":
        """As this attempt's tasks see it."""
        if (profile := attempt.info.profile) not in self._views:
            self._views[profile] = Occupancy(self._history, profile)
        return self._views[profile]

    def free(self, executor: ExecutorHistory) -> list[Interval]:
        """When it had a slot to offer."""
        if not self._profile.suits(executor.profile):
            return []
        held = ((each.started, each.ended, -1) for each in executor.launches)
        return Level([*self._slots(executor), *held]).at_least(1)

    def _slots(self, executor: ExecutorHistory) -> Iterator[tuple[int, int, int]]:
        outages = merged((each.since, min(each.until, executor.removed)) for each in executor.outages)
        if executor.profile != self._profile.id or any(e.task.profile != executor.profile for e in executor.launches):
            yield from self._mixed_slots(executor, Level((*outage, 1) for outage in outages))
            return
        yield executor.added, executor.removed, executor.slots
        for since, until in outages:
            yield since, until, -executor.slots
            for launch in executor.launches:
                yield max(since, launch.started), min(until, launch.ended), 1

    def _mixed_slots(self, executor: ExecutorHistory, out: Level) -> Iterator[tuple[int, int, int]]:
        """Where tasks differ in size, the free slots have to be counted anew at each start and end."""
        profiles, launches = self._history.profiles, [each for each in executor.launches if each.started < each.ended]
        room, held = profiles.room(executor.profile, executor.cores), {}
        changes: defaultdict[int, list[Launch]] = defaultdict(list)
        for time, launch in [*((each.ended, each) for each in launches), *((each.started, each) for each in launches)]:
            changes[time].append(launch)
        for since, until in pairwise(sorted({*changes, *out.times, executor.added, executor.removed})):
            for launch in changes[since]:
                profile = profiles[launch.task.profile]
                if since == launch.started:  # a log does not say on which devices
                    held[launch] = launch.task.resources or profile.assign(room.resources)
                    room.hold(profile, held[launch])
                else:
                    room.give_back(profile, held.pop(launch))
            offered = executor.added <= since < executor.removed and not out.at(since)
            yield since, until, len(held) + offered * max(0, room.slots(self._profile))

    def held_from(self, launch: Launch) -> int:
        """Its end or, if the driver heard of that only as a stall lifted, the start of the stall."""
        return max(launch.started, self._stalls.get(launch.ended, launch.ended))

    def passed_over(self, attempt: Attempt) -> dict[str, Level]:
        """In a recorded run: on how many executors it left a slot free, by the cause."""
        if attempt not in self._passed_over:
            self._passed_over[attempt] = {
                cause: Level((each.time, each.until or NEVER, 1) for each in attempt.declines if each.cause == cause)
                for cause in sorted({each.cause for each in attempt.declines})
            }
        return self._passed_over[attempt]

    def queue(self, attempt: Attempt) -> Level:
        """How many of this attempt's tasks were waiting."""
        if attempt not in self._queues:
            end = attempt.zombie
            blocks = [(attempt.added, end, attempt.info.tasks)]
            blocks += [(time, end, 1) for time in attempt.requeued]
            blocks += [(time, end, -1) for time in attempt.relieved]
            blocks += [(each.started, end, -1) for each in attempt.launches if not each.task.speculative]
            self._queues[attempt] = Level(blocks)
        return self._queues[attempt]


def _stalls(history: History) -> dict[int, int]:
    """When the driver took in no results: the start of each stall, by its end."""
    submitted = {job.name: job.submitted for job in reversed(history.jobs.values())}
    stalls = []
    for fault in () if history.is_recorded else history.scenario.faults:
        if isinstance(fault, Delay) and fault.delay in ("backend", "results"):
            since = microseconds(fault.at) + (submitted.get(fault.since_job, NEVER) if fault.since_job else 0)
            stalls.append((since, since + microseconds(fault.by)))
    return {until: since for since, until in (*stalls, *merged(stalls))}


def _requested(history: History, profile: ResourceProfile) -> Iterator[tuple[int, int, int]]:
    """The slots that dynamic allocation has asked for, as far as the cluster could grant them."""
    offer = history.scenario.cluster.on_demand
    if history.is_recorded and offer and history.conf[settings.DYNAMIC_ALLOCATION]:
        # A log has no targets, but each executor was asked for one start-up before it came.
        startups = {grant.id: microseconds(grant.startup or 0) for grant in offer.grants}
        for executor in (each for each in history.executors.values() if each.profile == profile.id):
            yield max(0, executor.added - startups.get(executor.id, 0)), executor.removed, executor.slots
    each = history.profiles.granted_slots(profile, default_cores(history.scenario))
    before = 0
    for change in history.targets_of(profile.id) if offer else ():
        slots = min(change.target, offer.capacity if offer else 0) * each
        yield change.time, NEVER, slots - before
        before = slots
