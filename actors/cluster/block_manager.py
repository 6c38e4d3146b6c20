"""An executor's view of data: the map locations it has cached, and the partitions it holds or can reach."""

from itertools import cycle

from sparksim import messages as m
from sparksim.actors.cluster.memory_store import Block
from sparksim.actors.cluster.physical import PhysicalCluster, Process
from sparksim.actors.runtime import Environment, SimRef, address

_register_block_manager = m.builder(m.RegisterBlockManager)


class BlockManager:
    """Its questions to the driver take no simulated time."""

    __slots__ = ("_cluster", "_env", "_epoch", "_id", "_map_outputs", "_master", "_process")

    def __init__(self, env: Environment, cluster: PhysicalCluster, process: Process) -> None:
        self._env = env
        self._cluster = cluster
        self._process = process
        self._id = process.spec.executor_id
        self._master = env.ref(address.executor_address(self._id), address.BLOCK_MANAGER_MASTER)
        self._epoch = 0
        self._map_outputs: dict[int, m.MapOutputStatuses] = {}

    @property
    def _tracker(self) -> SimRef:
        return self._env.ref(self._master.sender, address.MAP_OUTPUT_TRACKER)

    def register(self) -> None:
        blocks = tuple(self._process.blocks)
        self._master.ask(_register_block_manager(executor_id=self._id, host=self._process.spec.host, blocks=blocks))

    def fetch(self, task: m.LaunchTask, shuffle_id: int, broken: int | None) -> m.MapOutputStatuses | m.FetchFailed:
        """Returns where a shuffle's outputs are, or a failure for the first that cannot be read (EXE-3, EXE-4).

        `broken` is the map index of an output that a fault makes unreadable.
        """
        if task.epoch > self._epoch:
            self._epoch = task.epoch
            self._map_outputs.clear()
        outputs = self._map_outputs.get(shuffle_id)
        if outputs is None:
            outputs = self._map_outputs[shuffle_id] = self._tracker.ask(m.GetMapOutputStatuses(shuffle_id=shuffle_id))
        if self._cluster.shuffles_remotely:
            outputs = self._cluster.locate(outputs, task.epoch)
        if not outputs.complete:
            self._map_outputs.clear()
            return m.FetchFailed(shuffle_id=shuffle_id)
        index = self._cluster.first_unreadable(outputs) if broken is None else broken
        if index is not None and (source := outputs.statuses[index]):
            return m.FetchFailed(
                shuffle_id=shuffle_id, map_index=index, executor_id=source.executor_id, host=source.host
            )
        if m.ShuffleRead in self._env.bus.wanted:
            self._env.bus.emit(m.ShuffleRead, task=task, outputs=outputs)
        return outputs

    def bucket(self, outputs: m.MapOutputStatuses, map_index: int, reducer: int) -> bytes:
        status = outputs.statuses[map_index]
        assert status is not None
        files = self._cluster.processes[status.executor_id].shuffle_files
        return files[outputs.shuffle_id, map_index, status.version][reducer]

    def holder_of(self, rdd: m.RDDNode, partition: int) -> Process | None:
        if (rdd.id, partition) in self._process.blocks:
            return self._process
        for location in self._master.ask(m.GetBlockLocations(rdd_id=rdd.id, partition=partition)):
            assert location.executor_id is not None
            process = self._cluster.processes[location.executor_id]
            if (rdd.id, partition) in process.blocks:
                return process
        return None

    def was_evicted(self, block: Block) -> bool:
        return block in self._cluster.evicted

    def would_keep(self, rdd: m.RDDNode) -> bool:
        return rdd.cache_on_disk or self._process.memory.has_room(rdd)

    def put(self, block: Block, rows: bytes | None) -> None:
        rdd_id, partition = block[0].id, block[1]
        if self._make_room(self._process, block):
            self._process.blocks.setdefault((rdd_id, partition), rows)
            if not self._master.ask(m.UpdateBlockInfo(executor_id=self._id, rdd_id=rdd_id, partition=partition)):
                self.register()

    def free_for(self, rdd: m.RDDNode) -> None:
        """Unpersists the RDDs in `rdd.frees` on every executor. The stage's first task does so for the driver."""
        if rdd not in self._cluster.freed_for:
            self._cluster.freed_for.add(rdd)
            for process in self._cluster.processes.values():
                for block in [b for b in process.memory if b[0].name in rdd.frees and b[0].copy == rdd.copy]:
                    process.memory.remove(block)
                    self._drop(process, block)

    def _make_room(self, process: Process, block: Block) -> bool:
        """Returns whether the block is kept. What leaves memory is lost, unless it goes to disk (MEM-2)."""
        lost = [each for each in process.memory.put(block) if not each[0].cache_on_disk]
        self._cluster.evicted.update(lost)
        for each in lost:
            self._drop(process, each)
        return block not in lost

    def _drop(self, process: Process, block: Block) -> None:
        rdd_id, partition = block[0].id, block[1]
        if (rdd_id, partition) in process.blocks:
            del process.blocks[rdd_id, partition]
            self._master.ask(m.BlockDropped(executor_id=process.spec.executor_id, rdd_id=rdd_id, partition=partition))

    def peers(self) -> list[Process]:
        return self._cluster.peers_of(self._process)

    def migrate_map_outputs(self, peers: list[Process]) -> bool:
        """Copies its map outputs to the peers in turn, and goes on serving them. Says whether any was new (DEC-4)."""
        if self._cluster.shuffles_remotely:
            return False
        process = self._process
        places = tuple([peer.place for peer in peers])
        moves = self._tracker.ask(m.MoveMapOutputs(executor_id=self._id, peers=places))
        targets = {(shuffle_id, index): self._cluster.processes[peer] for shuffle_id, index, peer in moves}
        for peer in targets.values():
            peer.has_unmoved_output = True
        for key, buckets in process.shuffle_files.items():
            if key[:2] in targets:
                targets[key[:2]].shuffle_files[key] = buckets
        found, process.has_unmoved_output = process.has_unmoved_output, False
        return found

    def migrate_cached_blocks(self, peers: list[Process]) -> None:
        sized = {(block[0].id, block[1]): block for block in self._process.memory}
        for ((rdd_id, partition), rows), peer in zip(self._process.blocks.items(), cycle(peers)):
            if block := sized.get((rdd_id, partition)):
                self._process.memory.remove(block)
                if not self._make_room(peer, block):
                    continue
            peer.blocks.setdefault((rdd_id, partition), rows)
            self._master.ask(m.UpdateBlockInfo(executor_id=peer.spec.executor_id, rdd_id=rdd_id, partition=partition))
        self._process.blocks.clear()
