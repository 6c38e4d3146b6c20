"""That every job ends."""

from sparksim.policies import settings
from sparksim.result import Result
from sparksim.testing.invariant import Invariant


class EveryJobEnds(Invariant):
    """Once the faults have stopped, every job ends, if the cluster has room for its tasks or would grant it."""

    def at_end(self, result: Result) -> None:
        if not result.stuck or self._faults_never_stop():
            return
        executors = [executor for executor in self.ledger.executors.values() if not executor.removed]
        slots = sum(executor.cores // self.conf[settings.TASK_CPUS] for executor in executors if executor.active)
        offer = self.checker.scenario.cluster.on_demand
        could_grow = self.conf[settings.DYNAMIC_ALLOCATION] and offer and offer.capacity and not executors
        reasons = {row.name: row.error for row in reversed(result.jobs) if row.status == "stuck"}
        for job in self.ledger.jobs.values():
            live = [self.ledger.live[info.stage_id] for info in job.stages if info.stage_id in self.ledger.live]
            needed = max((len(record.index_of) for record in live if record.task_set.barrier), default=1)
            if job.status is None and (slots >= needed or could_grow):
                name = job.properties.name
                self.fail(f"job {job.id} ({name}) never ends: {reasons.get(name)}", job=job)

    def _faults_never_stop(self) -> bool:
        """A run that goes round in circles may only be doing what a fault with `runs: all` tells it to."""
        faults = self.checker.scenario.faults
        return self.checker.cut_short and any(getattr(fault, "runs", None) == "all" for fault in faults)
