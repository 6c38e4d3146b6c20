"""The schedulers that Decima is measured against (Mao et al., SIGCOMM 2019), under Poisson arrivals."""

from math import ceil
from statistics import fmean

import matplotlib.pyplot as plt
from queries import queries

import sparksim
from sparksim.policies import Assign, PlacementPolicy, Standing


class WeightedFair(PlacementPolicy):
    """Each job's share of the executors goes by its total work to the power `alpha`. What it leaves, others may use."""

    def __init__(self, alpha):
        self.alpha = alpha

    def place(self, cluster):
        weights = {stage.job: max(stage.job.estimated_work, 0.001) ** self.alpha for stage in cluster.runnable}
        each = cluster.num_executors / sum(weights.values())
        jobs = sorted(weights, key=weights.get, reverse=True)
        return Standing(*(Assign(job, max_executors=ceil(weights[job] * each)) for job in jobs), *map(Assign, jobs))


class ShortestJobCriticalPath(PlacementPolicy):
    """The job with the least total work goes first, and within it the stage on the critical path."""

    def place(self, cluster):
        ranked = sorted(cluster.runnable, key=lambda stage: (stage.job.estimated_work, -stage.estimated_critical_path))
        return Standing(*map(Assign, ranked))


POLICIES = {
    "FIFO": None,
    "SJF-CP": ShortestJobCriticalPath(),
    "fair": WeightedFair(0),
    "weighted fair, alpha 1": WeightedFair(1),
    "weighted fair, alpha -1": WeightedFair(-1),
}


def main(seeds=range(5), out="decima_baselines.png", **size):
    scenario, means = sparksim.Scenario.model_validate(queries(**size)), {}
    figure, axes = plt.subplots(figsize=(6, 3.6), layout="constrained")
    for name, policy in POLICIES.items():
        times = [job.duration for seed in seeds for job in sparksim.run(scenario, seed=seed, placement=policy).jobs]
        means[name] = fmean(times)
        axes.ecdf(times, label=f"{name}: {means[name]:.0f}s")
        print(f"{name}: a job takes {means[name]:.1f}s on average")
    axes.set(xlabel="Job time (s)", xscale="log", ylabel="Share of jobs")
    axes.legend(title=f"Mean over {len(seeds)} seeds", fontsize="small")
    figure.savefig(out, dpi=110)
    return means


if __name__ == "__main__":
    main()
