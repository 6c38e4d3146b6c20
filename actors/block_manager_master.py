"""Spark's BlockManagerMaster: which executors the driver believes to hold each cached partition.

From executors: RegisterBlockManager, UpdateBlockInfo, BlockDropped, GetBlockLocations. To them: SendNextHeartbeat.
From the driver: GetCacheLocations, RemoveBlockManager, BlockManagerHeartbeat.
"""

from collections import defaultdict

from sparksim import messages as m
from sparksim.actors.runtime import Environment, SimActor, address, handles
from sparksim.support.forking import Archive


class BlockManagerMaster(SimActor):
    role = address.BLOCK_MANAGER_MASTER

    def __init__(self, env: Environment) -> None:
        super().__init__(env)
        # By executor id: its host, and the (RDD id, partition) of each block that it holds.
        self._hosts: dict[str, str] = {}
        self._blocks: defaultdict[str, Archive[tuple[int, int], None]] = defaultdict(Archive)
        # By RDD id, and then by partition.
        self._locations: dict[int, Archive[int, m.Locations]] = {}

    @handles(m.RegisterBlockManager)
    def register_block_manager(self, message: m.RegisterBlockManager) -> None:
        self._hosts.setdefault(message.executor_id, message.host)
        for rdd_id, partition in message.blocks:
            self._add(message.executor_id, rdd_id, partition)

    @handles(m.UpdateBlockInfo)
    def update_block_info(self, message: m.UpdateBlockInfo) -> bool:
        if known := message.executor_id in self._hosts:
            self._add(message.executor_id, message.rdd_id, message.partition)
        return known

    @handles(m.BlockDropped)
    def block_dropped(self, message: m.BlockDropped) -> None:
        block = message.rdd_id, message.partition
        if block in self._blocks.get(message.executor_id, ()):
            del self._blocks[message.executor_id][block]
            self._remove(message.executor_id, *block)

    @handles(m.RemoveBlockManager)
    def remove_block_manager(self, message: m.RemoveBlockManager) -> None:
        self._hosts.pop(message.executor_id, None)
        blocks = self._blocks.pop(message.executor_id, ())
        for rdd_id, partition in blocks:
            self._remove(message.executor_id, rdd_id, partition)
        if blocks:  # if it is alive after all, its next heartbeat brings them back (FET-9)
            self.ref(address.executor_address(message.executor_id)).tell(m.SendNextHeartbeat())

    @handles(m.BlockManagerHeartbeat)
    def is_registered(self, heartbeat: m.BlockManagerHeartbeat) -> bool:
        return heartbeat.executor_id in self._hosts

    @handles(m.GetCacheLocations)
    def get_cache_locations(self, message: m.GetCacheLocations) -> dict[int, m.Locations]:
        return dict(self._locations.get(message.rdd_id, {}))

    @handles(m.GetBlockLocations)
    def get_block_locations(self, message: m.GetBlockLocations) -> m.Locations:
        cached = self._locations.get(message.rdd_id)
        return () if cached is None else cached.get(message.partition, ())

    def _add(self, executor_id: str, rdd_id: int, partition: int) -> None:
        location, blocks = m.TaskLocation(self._hosts[executor_id], executor_id), self._blocks[executor_id]
        if (rdd_id, partition) not in blocks:
            blocks[rdd_id, partition] = None
            cached = self._locations.setdefault(rdd_id, Archive())
            cached[partition] = (*cached.get(partition, ()), location)
            self.env.bus.emit(m.SparkListenerBlockUpdated, executor_id=executor_id, rdd_id=rdd_id, partition=partition)

    def _remove(self, executor_id: str, rdd_id: int, partition: int) -> None:
        cached = self._locations[rdd_id]
        cached[partition] = tuple(other for other in cached[partition] if other.executor_id != executor_id)
        if not cached[partition]:
            del cached[partition]
