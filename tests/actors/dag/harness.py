"""The DAGScheduler and its three record keepers, with the test in the TaskScheduler's place.

Hosts A, B and C have one executor each, of the same name.
"""

from itertools import count

from sparksim import messages as m
from sparksim.actors import DAGScheduler, SparkContext
from sparksim.actors.block_manager_master import BlockManagerMaster
from sparksim.actors.commit_coordinator import OutputCommitCoordinator
from sparksim.actors.map_output_tracker import MapOutputTracker
from sparksim.actors.runtime import address
from tests.actors.bench import Bench, launch
from tests.actors.stub import Stub


class Dag(Bench):
    """Attempts are named as `"1.0"`."""

    def __init__(self, *settings, **options):
        super().__init__(*settings, **options)
        for actor in (MapOutputTracker, BlockManagerMaster, OutputCommitCoordinator, DAGScheduler):
            actor.start(self.env)
        self.slots = 100
        self.task_sets = {}
        self.outcomes = {}
        self._epochs = {}
        self._task_ids = count()
        self.context = SparkContext(self.env)
        self.task_scheduler = Stub.at(self.env, address.TASK_SCHEDULER, {m.SubmitTasks: self._submitted})
        Stub.at(self.env, address.SCHEDULER_BACKEND, {m.GetMaxConcurrentTasks: lambda _: self.slots})
        for executor_id in "ABC":
            Stub.at(self.env, address.executor_address(executor_id))

    # Lineage

    def rdd(self, partitions=2, *dependencies, **options):
        rdd_id = next(self.context.rdd_ids)
        dependencies = tuple(m.NarrowDependency(d) if isinstance(d, m.RDDNode) else d for d in dependencies)
        return m.RDDNode(rdd_id, f"rdd{rdd_id}", partitions, dependencies, **options)

    def shuffle(self, partitions=2, *dependencies, checksum=False, **options):
        """The shuffle of a new RDD."""
        rdd = self.rdd(partitions, *dependencies, **options)
        return m.ShuffleDependency(next(self.context.shuffle_ids), rdd, checksum)

    def map_then_reduce(self, **map_options):
        """Submits two stages of two partitions, and leaves one map output on A and one on B."""
        shuffle = self.shuffle(**map_options)
        self.submit(self.rdd(2, shuffle))
        self.complete("0.0", "AB")
        return shuffle

    def cache(self, rdd, executors):
        for partition, executor_id in enumerate(executors):
            blocks = ((rdd.id, partition),)
            message = m.RegisterBlockManager(executor_id=executor_id, host=executor_id, blocks=blocks)
            self.tell(address.BLOCK_MANAGER_MASTER, message)

    # What happens

    def submit(self, what, partitions=None, **properties):
        """A job on an RDD, or a map-stage job on a shuffle."""
        if isinstance(what, m.RDDNode):
            self.context.submit_job(what, m.JobProperties(**properties), self._ended, partitions)
        else:
            self.context.submit_map_stage(what, m.JobProperties(**properties), self._ended)
        self.wait(0)

    def post(self, message):
        self.tell(address.DAG_SCHEDULER, message)

    def end(self, attempt, partition, reason, on="C", result=None):
        task_set = self.task_sets[attempt]
        task = launch(
            next(self._task_ids),
            stage_id=task_set.stage_id,
            stage_attempt=task_set.stage_attempt,
            index=task_set.partitions.index(partition),
            partition=partition,
            executor_id=on,
            host=on[0],
            epoch=self._epochs[attempt],
            binary=task_set.binary,
        )
        self.post(m.CompletionEvent(task=task, reason=reason, result=result))

    def succeed(self, attempt, partition, on="C"):
        self.end(attempt, partition, m.Success(), on)

    def complete(self, attempt, executors=None):
        """Each of the attempt's tasks succeeds, on these executors in turn or on C."""
        partitions = self.task_sets[attempt].partitions
        for partition, executor_id in zip(partitions, executors or "C" * len(partitions), strict=True):
            self.succeed(attempt, partition, executor_id)

    def fail_fetch(self, attempt, partition, source, map_index=0, shuffle_id=0):
        host = source and source[0]
        self.end(
            attempt, partition, m.FetchFailed(shuffle_id=shuffle_id, map_index=map_index, executor_id=source, host=host)
        )

    def lose(self, executor_id, **reason):
        self.post(m.ExecutorLost(executor_id=executor_id, reason=m.ExecutorProcessLost(**reason)))

    # What came of it

    @property
    def attempts(self):
        """The partitions of each task set submitted so far."""
        return {name: list(task_set.partitions) for name, task_set in self.task_sets.items()}

    @property
    def epoch(self):
        return self.env.ref("test", address.MAP_OUTPUT_TRACKER).ask(m.GetEpoch())

    @property
    def killed_stages(self):
        return [kill.stage_id for kill in self.task_scheduler.got(m.KillAllTaskAttempts)]

    def outputs(self, shuffle_id=0):
        """The executor that each map output is registered on."""
        outputs = self.tell(address.MAP_OUTPUT_TRACKER, m.GetMapOutputStatuses(shuffle_id=shuffle_id))
        return [status and status.executor_id for status in outputs.statuses]

    def preferred_hosts(self, attempt):
        return [[location.host for location in task] for task in self.task_sets[attempt].locations]

    def _submitted(self, message):
        name = f"{message.task_set.stage_id}.{message.task_set.stage_attempt}"
        self.task_sets[name] = message.task_set
        self._epochs[name] = self.epoch

    def _ended(self, outcome):
        assert outcome.job_id not in self.outcomes
        self.outcomes[outcome.job_id] = outcome.status
