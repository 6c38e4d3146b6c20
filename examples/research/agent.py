"""An agent for the Gymnasium environment, learnt by the cross-entropy method with numpy alone."""

from statistics import fmean

import gymnasium
import numpy as np
from queries import queries

import sparksim
from sparksim.gym import STAGE_FEATURES

SEEN = [STAGE_FEATURES.index(name) for name in ("job_work_left", "job_executors", "critical_path", "waiting")]


def act(weights, observation, num_limits):
    """It takes the stage with the highest score. The last two weights give the limit, from the job's work left."""
    if not len(rows := observation["action_mask"].nonzero()[0]):  # in an episode with nothing to choose
        return 0, 0
    features = np.log1p(observation["stages"][rows][:, SEEN])
    best = (features @ weights[:-2]).argmax()
    share = 1 / (1 + np.exp(-weights[-2] - weights[-1] * features[best, 0] / 5))
    return rows[best], min(int(share * num_limits), num_limits - 1)


def mean_job_time(env, weights, seed):
    observation, total, over = env.reset(seed=seed)[0], 0, False
    while not over:
        observation, reward, over, _, info = env.step(act(weights, observation, env.action_space.nvec[1]))
        total -= reward
    return total / sum(info[end] for end in ("succeeded", "failed", "cancelled", "stuck"))


def learn(env, generations, population):
    """Each generation plays one workload, and the next is drawn around the best quarter of this one."""
    random, mean, spread = np.random.default_rng(0), np.zeros(len(SEEN) + 2), np.ones(len(SEEN) + 2)
    for seed in range(generations):
        tried = random.normal(mean, spread, (population, len(mean)))
        best = sorted(tried, key=lambda weights: mean_job_time(env, weights, seed))[: population // 4]
        mean, spread = np.mean(best, axis=0), np.std(best, axis=0) + 0.2
    return mean


def main(generations=8, population=16, unseen=range(1000, 1020), jobs=20):
    scenario = sparksim.Scenario.model_validate(queries(jobs, executors=20, tasks_per_gigabyte=0.2))
    env = gymnasium.make("sparksim/Scheduling-v0", scenario=scenario)
    weights = learn(env, generations, population)
    times = {"agent": [mean_job_time(env, weights, seed) for seed in unseen]}
    for mode in ("FIFO", "FAIR"):
        runs = [sparksim.run(scenario, seed=seed, conf={"spark.scheduler.mode": mode}) for seed in unseen]
        times[mode] = [fmean(job.duration for job in run.jobs) for run in runs]
    for name, each in times.items():
        print(f"{name}: a job takes {fmean(each):.1f}s on average")
    print("weights:", weights.round(2))
    return times


if __name__ == "__main__":
    main()
