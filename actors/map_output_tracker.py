"""Spark's MapOutputTrackerMaster: where each map output lies, and the epoch. It sends only replies.

From the DAGScheduler: RegisterShuffle, RegisterMapOutput, IsShuffleAvailable, FindMissingPartitions, GetEpoch,
    IncrementEpoch, GetPreferredLocationsForShuffle, UnregisterMapOutput, UnregisterAllMapOutput, RemoveOutputsOn*.
From task sets: GetEpoch, IncrementEpoch, GetMapOutputLocation. From executors: GetMapOutputStatuses, MoveMapOutputs.
"""

import math
from collections import Counter, defaultdict
from functools import lru_cache
from itertools import cycle
from typing import Literal

from sparksim import messages as m
from sparksim.actors.runtime import Environment, SimActor, address, handles
from sparksim.policies import settings
from sparksim.support.forking import Archive

# Reducers have preferences only in shuffles narrower than this, and only for so large a share of their input (PREF-3).
LOCALITY_PARTITION_LIMIT = 1000
LOCALITY_FRACTION = 0.2
# A field of MapStatus that says where an output lies.
Place = Literal["executor_id", "host"]


@lru_cache(maxsize=4096)
def estimated_size(size: int) -> int:
    """A block's size after Spark has squeezed it into one byte (PREF-4)."""
    return size if size <= 1 else int(1.1 ** min(255, math.ceil(math.log(size) / math.log(1.1))))


class ShuffleStatus:
    """Where each map output of one shuffle lies. `statuses` has None for a missing one."""

    def __init__(self, shuffle: m.ShuffleDependency) -> None:
        self.shuffle = shuffle
        self.statuses: list[m.MapStatus | None] = [None] * shuffle.rdd.partitions
        # The task behind each partition's last output, even a lost one.
        self.writers = [-1] * shuffle.rdd.partitions
        self.missing = shuffle.rdd.partitions
        self.snapshot: m.MapOutputStatuses | None = None
        # Only indexes, made at the first loss: the map indexes by executor, and by host. An entry may be out of date.
        self._placed: dict[Place, defaultdict[str, list[int]]] = {}

    def put(self, index: int, status: m.MapStatus) -> None:
        if self.statuses[index] is None:
            self.missing -= 1
        self.statuses[index] = status
        self.snapshot = None
        for place in self._placed:
            self._placed[place][getattr(status, place)].append(index)

    def take_from(self, place: Place, name: str) -> tuple[int, ...]:
        """The outputs on this executor or host, which the caller is about to remove or move."""
        if place not in self._placed:
            self._placed[place] = defaultdict(list)
            for index, status in enumerate(self.statuses):
                if status is not None:
                    self._placed[place][getattr(status, place)].append(index)
        listed = set(self._placed[place].pop(name, ()))
        return tuple(sorted(index for index in listed if getattr(self.statuses[index], place, None) == name))


class MapOutputTracker(SimActor):
    role = address.MAP_OUTPUT_TRACKER

    def __init__(self, env: Environment) -> None:
        super().__init__(env)
        self._bus = env.bus
        # Rises whenever locations that an executor has cached may have become wrong (EPO-1, EXE-3).
        self._epoch = 0
        self._shuffles: Archive[int, ShuffleStatus] = Archive()

    @handles(m.RegisterShuffle)
    def register_shuffle(self, message: m.RegisterShuffle) -> None:
        if message.shuffle.shuffle_id not in self._shuffles:
            self._shuffles[message.shuffle.shuffle_id] = ShuffleStatus(message.shuffle)

    @handles(m.RegisterMapOutput)
    def register_map_output(self, message: m.RegisterMapOutput) -> bool:
        task = message.task
        output = (binary := task.binary) and binary.output
        assert isinstance(output, m.ShuffleDependency)
        shuffle, partition = self._shuffles[output.shuffle_id], task.partition
        status = message.status or m.MapStatus(executor_id=task.executor_id, host=task.host)
        changed = shuffle.writers[partition] >= 0 and status.version is not None
        shuffle.put(partition, status)
        shuffle.writers[partition] = task.task_id
        if m.MapOutputRegistered in self._bus.wanted:
            self._bus.emit(m.MapOutputRegistered, shuffle_id=output.shuffle_id, task=task)
        return changed

    @handles(m.GetEpoch)
    def get_epoch(self, _: m.GetEpoch) -> int:
        return self._epoch

    @handles(m.IncrementEpoch)
    def increment_epoch(self, _: m.IncrementEpoch) -> None:
        self._epoch += 1

    @handles(m.IsShuffleAvailable)
    def is_available(self, message: m.IsShuffleAvailable) -> bool:
        return not self._shuffles[message.shuffle_id].missing

    @handles(m.FindMissingPartitions)
    def find_missing_partitions(self, message: m.FindMissingPartitions) -> tuple[int, ...]:
        return tuple(i for i, status in enumerate(self._shuffles[message.shuffle_id].statuses) if status is None)

    @handles(m.GetMapOutputLocation)
    def get_map_output_location(self, message: m.GetMapOutputLocation) -> m.MapStatus | None:
        shuffle = self._shuffles[message.shuffle_id]
        return shuffle.statuses[message.map_index] if shuffle.writers[message.map_index] == message.task_id else None

    @handles(m.GetMapOutputStatuses)
    def get_map_output_statuses(self, message: m.GetMapOutputStatuses) -> m.MapOutputStatuses:
        """All readers share one snapshot, so that nothing costs mappers times reducers."""
        shuffle = self._shuffles[message.shuffle_id]
        if shuffle.snapshot is None:
            sources: dict[str, int] = {}
            for index, status in enumerate(shuffle.statuses):
                if status is not None:
                    sources.setdefault(status.executor_id, index)
            shuffle.snapshot = m.MapOutputStatuses(
                shuffle_id=message.shuffle_id,
                statuses=tuple(shuffle.statuses),
                complete=not shuffle.missing,
                sources=sources,
            )
        return shuffle.snapshot

    @handles(m.UnregisterMapOutput)
    def unregister_map_output(self, message: m.UnregisterMapOutput) -> None:
        shuffle = self._shuffles[message.shuffle_id]
        status = shuffle.statuses[message.map_index]
        if status is not None and status.executor_id == message.executor_id:
            self._remove(shuffle, (message.map_index,), "fetch_failed", message.executor_id)
        self._epoch += 1

    @handles(m.UnregisterAllMapOutput)
    def unregister_all_map_output(self, message: m.UnregisterAllMapOutput) -> None:
        shuffle = self._shuffles[message.shuffle_id]
        if held := tuple(index for index, status in enumerate(shuffle.statuses) if status is not None):
            self._remove(shuffle, held, "whole_shuffle", None)
        self._epoch += 1

    @handles(m.RemoveOutputsOnExecutor)
    def remove_outputs_on_executor(self, message: m.RemoveOutputsOnExecutor) -> None:
        self._remove_all_on("executor_id", message.executor_id, "executor")

    @handles(m.RemoveOutputsOnHost)
    def remove_outputs_on_host(self, message: m.RemoveOutputsOnHost) -> None:
        self._remove_all_on("host", message.host, "host")

    @handles(m.MoveMapOutputs)
    def move_map_outputs(self, message: m.MoveMapOutputs) -> list[tuple[int, int, str]]:
        """Migrated outputs change their place, and the epoch stays as it is (DEC-2)."""
        peers = cycle(message.peers)
        moves = []
        for shuffle_id, shuffle in self._shuffles.items():
            for index in shuffle.take_from("executor_id", message.executor_id):
                peer, status = next(peers), shuffle.statuses[index]
                assert status is not None
                place = {"executor_id": peer.executor_id, "host": peer.host}
                shuffle.put(index, status.model_copy(update=place))
                moves.append((shuffle_id, index, peer.executor_id))
                self._bus.emit(m.MapOutputMoved, shuffle_id=shuffle_id, map_index=index, **place)
        return moves

    @handles(m.GetPreferredLocationsForShuffle)
    def get_preferred_locations(self, message: m.GetPreferredLocationsForShuffle) -> tuple[m.Locations, ...]:
        """Each reducer prefers the hosts of the executors that hold at least a fifth of its input (PREF-3)."""
        reader = message.reader
        dependency = reader.shuffles()[0]
        shuffle = self._shuffles.get(dependency.shuffle_id)
        too_wide = max(reader.partitions, dependency.rdd.partitions) >= LOCALITY_PARTITION_LIMIT
        if shuffle is None or too_wide or not self.env.conf[settings.REDUCE_LOCALITY]:
            return ()
        # For speed, equal outputs are counted once, and reducers with equal shares of the data get one answer.
        outputs = Counter(
            (status.executor_id, status.host, status.sizes or m.of_partition(dependency.rdd.output, index))
            for index, status in enumerate(shuffle.statuses)
            if status is not None
        )
        if not any(size for _, _, size in outputs):
            return ()
        real_rows = any(isinstance(size, tuple) for _, _, size in outputs)
        answers: dict[float, m.Locations] = {}
        locations = []
        for partition in range(reader.partitions):
            share = reader.share(partition)
            if real_rows or share not in answers:
                held: Counter[tuple[str, str]] = Counter()
                for (executor_id, host, size), times in outputs.items():
                    block = size[partition] if isinstance(size, tuple) else math.ceil(size * share)
                    held[executor_id, host] += times * estimated_size(block)
                total = held.total()
                hosts = {host for (_, host), size in held.items() if total and size / total >= LOCALITY_FRACTION}
                answers[share] = tuple(m.TaskLocation(host) for host in sorted(hosts))
            locations.append(answers[share])
        return tuple(locations)

    def _remove_all_on(self, place: Place, name: str, cause: m.UnregisterCause) -> None:
        for shuffle in self._shuffles.values():
            if lost := shuffle.take_from(place, name):
                self._remove(shuffle, lost, cause, name)
        self._epoch += 1  # even if nothing went (EPO-1)

    def _remove(
        self, shuffle: ShuffleStatus, indexes: tuple[int, ...], cause: m.UnregisterCause, source: str | None
    ) -> None:
        for index in indexes:
            shuffle.statuses[index] = None
        shuffle.missing += len(indexes)
        shuffle.snapshot = None
        shuffle_id = shuffle.shuffle.shuffle_id
        self._bus.emit(m.MapOutputsUnregistered, shuffle_id=shuffle_id, map_indexes=indexes, cause=cause, source=source)
