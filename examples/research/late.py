"""LATE (Zaharia et al., OSDI 2008) against Spark's speculation, on machines of uneven speed."""

from collections import defaultdict
from statistics import fmean, quantiles

import matplotlib.pyplot as plt

import sparksim
from sparksim.policies import Assign, PlacementPolicy, Wait

CLUSTERS = {"uneven": {1: 20, 1.5: 12, 3: 8}, "with stragglers": {1: 20, 1.5: 12, 3: 4, 10: 4}}  # slowdown: machines
TIME = {"uniform": {"min": "100s", "max": "140s"}}
SORT = {"map": {"partitions": 160, "time": TIME}, "reduce": {"shuffle": "map", "partitions": 80, "time": TIME}}
ON, AS_3_5 = {"spark.speculation": True}, {"spark.speculation.quantile": 0.75, "spark.speculation.multiplier": 1.5}


class Late(PlacementPolicy):
    speculates = True

    def __init__(self):
        self.progress, self.rates = defaultdict(dict), defaultdict(dict)  # of tasks, by executor and by stage

    def place(self, cluster):
        tasks = [t for job in cluster.jobs for stage in job.stages for t in stage.running_tasks if t.elapsed]
        for task in tasks:
            self.progress[task.running_on[0]][task.stage.id, task.partition] = task.estimated_progress
            self.rates[task.stage.id][task.partition] = task.estimated_progress / task.elapsed
        done = {executor.id: sum(self.progress[executor.id].values()) for executor in cluster.executors}
        fast = [executor for executor in cluster.free if not self.lags(executor.id, done)]
        slow = [t for t in tasks if t.elapsed >= 60 and self.lags(t.partition, self.rates[t.stage.id])]
        slow.sort(key=lambda t: t.elapsed * (1 - 1 / max(t.estimated_progress, 1e-9)))  # the most time left first
        room = sum(executor.slots for executor in cluster.executors) // 10 - sum(len(t.running_on) > 1 for t in tasks)
        copies = [Assign(task, on=fast) for task in slow if room > 0 and any(map(task.can_run_on, fast))]
        return [Assign(), *copies[:room], Wait(cluster.now + 5)]

    def lags(self, key, values):
        return len(values) > 1 and values[key] < quantiles(values.values())[0]  # in the lowest quarter


def job_times(machines, seed):
    cluster = {"cores": 2, "executors": [{"slowdown": slowdown, "count": n} for slowdown, n in machines.items()]}
    scenario = {"cluster": cluster, "rdds": SORT, "jobs": [{"rdd": "reduce"}], "seed": seed}
    ways = {"None": {}, "Spark 4.3": {"conf": ON}, "Spark 3.5": {"conf": ON | AS_3_5}, "LATE": {"placement": Late()}}
    return {way: sparksim.run(scenario, **options).makespan for way, options in ways.items()}


def main(seeds=range(10), out="late.png"):
    figure, panels = plt.subplots(1, 2, figsize=(8, 3.4), layout="constrained", sharey=True)
    for axes, (name, machines) in zip(panels, CLUSTERS.items(), strict=True):
        runs = [job_times(machines, seed) for seed in seeds]
        axes.bar(list(runs[0]), means := [fmean(run[way] for run in runs) for way in runs[0]], color="lightsteelblue")
        axes.plot([way for run in runs for way in run], [time for run in runs for time in run.values()], "k.", ms=3)
        axes.set(title=name, xlabel="Speculation", ylabel="Job time (s): mean and each seed")
        print(f"{name}:", ", ".join(f"{way} {time:.0f}s" for way, time in zip(runs[0], means, strict=True)))
    figure.savefig(out, dpi=110)


if __name__ == "__main__":
    main()
