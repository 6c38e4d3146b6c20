"""Whether a barrier stage can be built at all (BAR-1, BAR-2)."""

from sparksim.actors.runtime import SimRef
from sparksim.messages import GetMaxConcurrentTasks, RDDNode
from sparksim.policies import SparkConf, settings


class BarrierUnsupportedError(Exception):
    pass


class TooFewSlotsError(BarrierUnsupportedError):
    def __init__(self, rdd: RDDNode, slots: int) -> None:
        super().__init__(
            f"the barrier stage of {rdd.name} needs {rdd.partitions} slots at once, and the cluster has {slots}"
        )
        self.tasks = rdd.partitions
        self.slots = slots


def check_barrier_stage(rdd: RDDNode, tasks: int, profile: int, conf: SparkConf, backend: SimRef) -> None:
    if not rdd.in_barrier_stage:
        return
    if conf[settings.DYNAMIC_ALLOCATION]:
        raise BarrierUnsupportedError(f"the barrier stage of {rdd.name} cannot run with dynamic allocation")
    slots = backend.ask(GetMaxConcurrentTasks(profile=profile))
    if rdd.partitions > slots:
        raise TooFewSlotsError(rdd, slots)
    for member in rdd.stage_rdds():
        if member.partitions != tasks:
            raise BarrierUnsupportedError(
                f"a barrier stage must run every partition of every RDD in it, but it has {tasks} tasks "
                f"and {member.name} has {member.partitions} partitions"
            )
        if sum(dependency.rdd.in_barrier_stage for dependency in member.dependencies) > 1:
            raise BarrierUnsupportedError(f"{member.name} has two barrier parents")
