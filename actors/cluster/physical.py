"""What is really on the machines. Only executors and the cluster manager touch it."""

from dataclasses import dataclass, field
from itertools import islice

from sparksim.actors.cluster.memory_store import Block, MemoryStore
from sparksim.messages import ExecutorSpec, MapOutputStatuses, MapStatus, RDDNode
from sparksim.policies import SparkConf, settings
from sparksim.support.forking import Archive


@dataclass(eq=False, slots=True)
class Process:
    """An executor's process and its disk. Real rows are kept pickled, so that no task can alter another's input."""

    spec: ExecutorSpec
    memory: MemoryStore
    answering: bool = True
    leaving: bool = False
    # It has map output that no round of migration has seen.
    has_unmoved_output: bool = False
    # By RDD id and partition.
    blocks: Archive[tuple[int, int], bytes | None] = field(default_factory=Archive)
    # By shuffle id, map index and version: a bucket for each reducer.
    shuffle_files: dict[tuple[int, int, int | None], list[bytes]] = field(default_factory=dict)
    _place: MapStatus | None = None  # only a cache: each round of migration asks for every peer's

    @property
    def place(self) -> MapStatus:
        self._place = self._place or MapStatus(executor_id=self.spec.executor_id, host=self.spec.host)
        return self._place


class PhysicalCluster:
    def __init__(self, conf: SparkConf) -> None:
        self._shuffle_service = conf[settings.SHUFFLE_SERVICE]
        self.shuffles_remotely = settings.shuffles_remotely(conf)
        # By shuffle id and the epoch of its readers.
        self._stored: dict[tuple[int, int], MapOutputStatuses] = {}
        self.processes: dict[str, Process] = {}
        self._unlimited = MemoryStore()  # it keeps no record, so all processes can share it
        # Only an index: the first `_indexed` processes, by host. A run that loses no host never fills it.
        self._by_host: dict[str, list[Process]] = {}
        self._indexed = 0
        # The cached partitions that some executor has had no room for.
        self.evicted: set[Block] = set()
        # The RDDs whose `frees` have been acted on.
        self.freed_for: set[RDDNode] = set()
        # Executors whose shuffle files can no longer be read.
        self._unreadable: set[str] = set()
        self._verdicts: dict[int, tuple[MapOutputStatuses, int | None]] = {}

    def start(self, spec: ExecutorSpec, storage_memory: int | None = None) -> Process:
        memory = self._unlimited if storage_memory is None else MemoryStore(storage_memory)
        process = self.processes[spec.executor_id] = Process(spec, memory)
        return process

    def on_host(self, host: str) -> list[Process]:
        """The host's processes, dead or alive, in the order in which they started."""
        newest = list(islice(reversed(self.processes.values()), len(self.processes) - self._indexed))
        for process in reversed(newest):
            self._by_host.setdefault(process.spec.host, []).append(process)
        self._indexed = len(self.processes)
        return list(self._by_host.get(host, ()))

    def cut_off(self, process: Process, *, with_host: bool = False) -> None:
        """It stops answering. A shuffle service goes on serving its files for as long as the host is up (EXE-4)."""
        process.answering = False
        process.blocks.clear()
        if not self.shuffles_remotely and (with_host or not self._shuffle_service):
            process.shuffle_files.clear()
            self._unreadable.add(process.spec.executor_id)
            self._verdicts.clear()

    def locate(self, known: MapOutputStatuses, epoch: int) -> MapOutputStatuses:
        """A stage that has begun to read from a remote service reads on, whatever the driver drops (EXE-7)."""
        if known.complete:
            self._stored[known.shuffle_id, epoch] = known
        return self._stored.get((known.shuffle_id, epoch), known)

    def first_unreadable(self, outputs: MapOutputStatuses) -> int | None:
        """The lowest map index that a reducer with these locations cannot fetch."""
        if not self._unreadable:
            return None
        verdict = self._verdicts.get(id(outputs))
        if verdict is None:
            lost = (index for source, index in outputs.sources.items() if source in self._unreadable)
            verdict = self._verdicts[id(outputs)] = outputs, min(lost, default=None)
        return verdict[1]

    def peers_of(self, process: Process) -> list[Process]:
        return [peer for peer in self.processes.values() if peer is not process and peer.answering and not peer.leaving]
