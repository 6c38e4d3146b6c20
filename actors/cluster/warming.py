"""What an executor goes through before it works at full speed: starting cold, setting a stage up, moving to a job."""

from collections.abc import Iterable

from sparksim import messages as m
from sparksim.actors.cluster.workload import Workload


class Warming:
    def __init__(self, workload: Workload, cores: int) -> None:
        self._workload = workload
        self._cores = cores
        self._started_at: int | None = None
        # By the last RDD of each stage that has run here.
        self._set_up_at: dict[m.RDDNode, int] = {}
        self._launches: dict[m.RDDNode, int] = {}
        # By the jobs that it serves.
        self._arrives_at: dict[object, int] = {}

    def move_to(self, task: m.LaunchTask, running: Iterable[m.LaunchTask]) -> int:
        """How long the task waits for its executor to move to its job, which takes `move_delay`.

        An executor that moves leaves each job for which it is running no task, and has to move again to go back.
        """
        if (job := self._job_of(task)) not in self._arrives_at:
            staying = set(map(self._job_of, running))
            self._arrives_at = {other: time for other, time in self._arrives_at.items() if other in staying}
            self._arrives_at[job] = task.launch_time + self._workload.move_delay
        return max(0, self._arrives_at[job] - task.launch_time)

    def extra_time(self, final: m.RDDNode, now: int) -> int:
        """For the executor's cold start, the stage's set-up there, and its first few slow waves."""
        if self._started_at is None:
            self._started_at = now + self._workload.cold_start
        wait = max(0, self._set_up_at.setdefault(final, max(now, self._started_at) + final.setup) - now)
        if not final.warmup:
            return wait
        earlier = self._launches.get(final, 0)
        wave, self._launches[final] = earlier // self._cores, earlier + 1
        return wait + (final.warmup[wave - 1] if 0 < wave <= len(final.warmup) else 0)

    def _job_of(self, task: m.LaunchTask) -> object:
        return task.binary and self._workload.run_of.get(task.binary.job_id, task.binary.job_id)
