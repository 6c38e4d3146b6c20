"""An ordering policy of your own: the task set with the fewest tasks left gets each free core."""

from statistics import mean

import sparksim
from sparksim.policies import FifoOrdering, OrderingPolicy, TaskSetView


class ShortestJobFirst(OrderingPolicy):
    def key(self, task_set: TaskSetView) -> int:
        return task_set.num_tasks - task_set.num_done


SIZES = {"large": 40, "medium": 12, "small": 4}
scenario = {
    "cluster": {"executors": 2, "cores": 2},
    "rdds": {name: {"partitions": size, "time": "10s"} for name, size in SIZES.items()},
    "jobs": [{"rdd": name, "at": position} for position, name in enumerate(SIZES)],
}
for policy in (FifoOrdering, ShortestJobFirst):
    result = sparksim.run(scenario, ordering=policy)
    print(f"{policy.__name__}: a job takes {mean(job.duration for job in result.jobs):.1f}s on average")
