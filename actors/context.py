"""The caller's side of a job: Spark's SparkContext, as far as the scheduler sees it."""

from collections.abc import Sequence

from sparksim import messages as m
from sparksim.actors.runtime import Environment, address
from sparksim.support.errors import SimulationError
from sparksim.support.forking import Numbers


class SparkContext:
    """Hands out ids (ACT-4) and queues jobs for the DAGScheduler.

    A listener is called from inside the DAGScheduler. It may submit or cancel jobs, but should not block.
    """

    def __init__(self, env: Environment, *, first_rdd_id: int = 0, first_shuffle_id: int = 0) -> None:
        self._bus = env.bus
        self._dag_scheduler = env.ref(address.SPARK_CONTEXT, address.DAG_SCHEDULER)
        self._job_ids = Numbers()
        self.rdd_ids = Numbers(first_rdd_id)
        self.shuffle_ids = Numbers(first_shuffle_id)

    def submit_job(
        self,
        rdd: m.RDDNode,
        properties: m.JobProperties,
        listener: m.JobListener | None = None,
        partitions: Sequence[int] | None = None,
        action: m.Action | None = None,
        job_id: int | None = None,
    ) -> int:
        wanted = tuple(range(rdd.partitions) if partitions is None else dict.fromkeys(partitions))
        if wanted and not 0 <= min(wanted) <= max(wanted) < rdd.partitions:
            raise SimulationError(f"{rdd.name} has partitions 0 to {rdd.partitions - 1} only")
        job_id = self._request(job_id, properties)
        if wanted:
            self._dag_scheduler.tell(
                m.JobSubmitted(
                    job_id=job_id,
                    properties=properties,
                    listener=listener,
                    rdd=rdd,
                    partitions=wanted,
                    action=action or m.Action(),
                )
            )
        else:  # a job over no partitions succeeds at once (DAG-8)
            self._bus.emit(m.SparkListenerJobStart, job_id=job_id, stages=(), properties=properties)
            self._bus.emit(m.SparkListenerJobEnd, job_id=job_id, status="succeeded")
            if listener:
                listener(m.JobOutcome(job_id=job_id, status="succeeded"))
        return job_id

    def submit_map_stage(
        self,
        shuffle: m.ShuffleDependency,
        properties: m.JobProperties,
        listener: m.JobListener | None = None,
        job_id: int | None = None,
    ) -> int:
        if not shuffle.rdd.partitions:
            raise SimulationError(f"{shuffle.rdd.name} has no partitions, so there is no map stage to run")
        job_id = self._request(job_id, properties)
        self._dag_scheduler.tell(
            m.MapStageSubmitted(job_id=job_id, properties=properties, listener=listener, shuffle=shuffle)
        )
        return job_id

    def cancel_job(self, job_id: int) -> None:
        self._dag_scheduler.tell(m.JobCancelled(job_id=job_id))

    def abort_job(self, job_id: int) -> None:
        self._dag_scheduler.tell(m.JobAborted(job_id=job_id))

    def take_job_id(self) -> int:
        """An id to submit a job under later. Other threads may submit theirs in between."""
        return next(self._job_ids)

    def _request(self, job_id: int | None, properties: m.JobProperties) -> int:
        job_id = self.take_job_id() if job_id is None else job_id
        self._bus.emit(m.JobRequested, job_id=job_id, properties=properties)
        return job_id
