"""Small scenarios that mix every mechanism with a periodic check in it. Times fall on the checks' grids, to tie."""

from random import Random

from sparksim.scenario import build_scenario

TIMES = [0, 0.1, 0.25, 0.5, 1, 1, 1.3, 2, 3, 4.7, 9]
FEATURES = [
    {"speculation": True, "speculation.quantile": 0.5, "speculation.multiplier": 1.5},
    {"speculation": True, "speculation.task.duration.threshold": "1s", "executor.decommission.killInterval": "1s"},
    {"scheduler.mode": "FAIR"},
    {"locality.wait": "1500ms"},
    {"locality.wait.legacyResetOnTaskLaunch": True},
    {"shuffle.service.enabled": True},
    {"sql.adaptive.enabled": True},
    {"decommission.enabled": True},
    {"decommission.enabled": True, "storage.decommission.enabled": True},
    {"executor.decommission.forceKillTimeout": "2s"},
    {"excludeOnFailure.enabled": True, "excludeOnFailure.timeout": "7s"},
    {"excludeOnFailure.enabled": True, "excludeOnFailure.killExcludedExecutors": True},
    {"excludeOnFailure.enabled": True, "excludeOnFailure.application.fetchFailure.enabled": True},
    {"dynamicAllocation.enabled": True, "dynamicAllocation.executorIdleTimeout": "2s"},
    {
        "dynamicAllocation.enabled": True,
        "dynamicAllocation.minExecutors": 1,
        "dynamicAllocation.maxExecutors": 5,
        "dynamicAllocation.executorIdleTimeout": "1s",
        "dynamicAllocation.cachedExecutorIdleTimeout": "3s",
        "dynamicAllocation.shuffleTracking.timeout": "2s",
    },
]
# Short, so that they fall within a run.
TIMEOUTS = {
    "executor.heartbeatInterval": "1s",
    "network.timeout": "4s",
    "network.timeoutInterval": "2s",
    "scheduler.excludeOnFailure.unschedulableTaskSetTimeout": "5s",
    "scheduler.barrier.maxConcurrentTasksCheck.interval": "1s",
    "scheduler.barrier.maxConcurrentTasksCheck.maxFailures": 3,
}


def varied_scenario(seed):
    random = Random(seed)
    conf = dict(TIMEOUTS)
    for feature in random.sample(FEATURES, random.randint(0, 4)):
        conf |= feature
    executors = [
        {
            "id": str(number),
            "host": f"h{random.randrange(3)}",
            "slowdown": random.choice([1, 1, 1, 5]),
            "joins": random.choice([0, 0, 0, 1, 2.5]),
        }
        for number in range(1, random.randint(2, 5))
    ]
    rdds = _rdds(random)
    jobs = [
        {"rdd": random.choice(list(rdds)), "at": random.choice(TIMES), "commit": random.random() < 0.2}
        | {"pool": random.choice("ab"), "repeat": random.choice([1, 1, 2])}
        for _ in range(random.randint(1, 3))
    ]
    cluster = {
        "master": random.choice([None, None, "standalone", "yarn", "k8s"]),
        "cores": random.randint(1, 3),
        "executors": executors,
        "on_demand": random.choice([None, {"startup": random.choice(TIMES)}]),
        "latency": random.choice([0, 0, 0.05, 0.5]),
        "fetch_failure_delay": random.choice([0, 0.3]),
        "kill_delay": random.choice([0, 1]),
    }
    return build_scenario(
        {
            "spark": random.choice(["4.3", "4.3", "3.5"]),
            "seed": seed,
            "conf": {f"spark.{key}": value for key, value in conf.items()},
            "cluster": cluster,
            "rdds": rdds,
            "jobs": jobs,
            "faults": [_fault(random, random.choice(executors)) for _ in range(random.randint(0, 4))],
        }
    )


def _rdds(random):
    rdds = {}
    for number in range(random.randint(1, 3)):
        partitions = random.randint(1, 6)
        rdd = rdds[f"r{number}"] = {
            "partitions": partitions,
            "time": random.choices(TIMES, k=partitions),
            "records": random.choice([0, random.choices([10, 1000], k=partitions)]),
            "output": random.choice([0, 1000]),
            "cache": random.random() < 0.3,
            "barrier": random.random() < 0.1,
            "indeterminate": random.random() < 0.1,
            "planning": random.choice([0, 0, 0, 0.5]),
        }
        if number:
            rdd["shuffle"] = f"r{number - 1}"
        elif random.random() < 0.5:
            rdd["locations"] = random.choices(["h0", "h1", "h2"], k=partitions)
    return rdds


def _fault(random, executor):
    at = {"at": random.choice(TIMES) + random.choice(TIMES)}
    loss = random.choice(["kill", "preempt", "silence", "decommission"])
    return random.choice(
        [
            {f"{loss}_executor": executor["id"]} | at,
            {f"{loss}_executor": executor["id"]} | at,
            {random.choice(["kill_host", "decommission_host"]): executor["host"]} | at,
            {"delay": random.choice(["network", "backend", "results", "dag", "offers"]), "by": random.choice(TIMES)}
            | at,
            {"delay": "network", "executor": executor["id"], "by": random.choice(TIMES)} | at,
            {"fail_task": "all", "executor": executor["id"], "runs": random.choice([1, [1, 2], "all"])},
            {"fail_fetch": "all", "partition": 0},
            {"slow_task": "all", "partition": 0, "time": 12},
        ]
    )
