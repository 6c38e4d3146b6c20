"""Seeded scenarios for the comparison: small, on a coarse grid of times so that things coincide, and full of faults."""

from random import Random

from sparksim.policies.versions import RULES
from sparksim.scenario import build_scenario
from sparksim.simulation import Simulation


class _Dice(Random):
    def chance(self, probability):
        return self.random() < probability

    def time(self, most):
        step = self.choice((500, 500, 100, 100, 10))
        return f"{self.randint(0, int(most * 1000) // step) * step}ms"

    def some(self, options):
        """Each key, if its probability comes up, with one of its values."""
        return {key: self.choice(values) for key, (probability, *values) in options.items() if self.chance(probability)}


def generate(seed, version="4.3"):
    dice = _Dice(seed)
    cluster, ids, hosts = _cluster(dice)
    rdds, sizes = _lineage(dice, ids, hosts)
    data = {"cluster": cluster, "rdds": rdds, "conf": _conf(dice, cluster), "jobs": _jobs(dice, rdds, sizes)}
    data["spark"] = version
    if not RULES[version].shares_cores and data["conf"].get("spark.task.cpus") == "0.5":
        del data["conf"]["spark.task.cpus"]
    if data["conf"].get("spark.scheduler.mode") == "FAIR" and dice.chance(0.7):
        pool = {"weight": (0.6, 1, 2, 3), "min_share": (0.5, 1, 2, 4), "mode": (0.5, "FAIR", "FIFO")}
        data["pools"] = {name: dice.some(pool) for name in dice.sample(["a", "b", "default"], 2)}
    if dice.chance(0.35):
        _resources(dice, data)
    # Faults are aimed at the moments when something happens in the run so far.
    data["faults"] = []
    for _ in range(dice.choice((1, 2, 2, 3))):
        with Simulation(build_scenario(data)) as simulation:
            simulation.env.dispatcher.run(steps=2000)  # Spark 3.5 can retry a task for ever
            result = simulation.result()
        moments = [time for task in result.tasks for time in (task.launched, task.finished) if time is not None] or [0]
        for _ in range(dice.randint(0, 3)):
            at = max(0, round(dice.choice(moments) + dice.choice((0, 0, 0, -0.1, 0.01, 0.1, 0.2)), 3))
            data["faults"].append(_fault(dice, data, at, ids, hosts))
    return build_scenario(data)


def _cluster(dice):
    count = dice.randint(1, 5)
    hosts = [f"h{n}" for n in range(dice.randint(max(1, count - 2), count))]
    ids = [str(n + 1) for n in range(count)]
    executors = [
        {"id": id_, "host": hosts[n % len(hosts)]}
        | dice.some({"cores": (0.3, 2, 3, 4), "slowdown": (0.15, 3, 10), "joins": (0.15, dice.time(4))})
        for n, id_ in enumerate(ids)
    ]
    options = {
        "master": (0.25, "standalone", "yarn", "k8s"),
        "racks": (0.3, {"r1": hosts[::2], "r2": [*hosts[1::2], "far"]}),
        "on_demand": (0.45, {"startup": dice.time(3), "capacity": 5}),
        "latency": (0.2, "10ms", "100ms"),
        "fetch_failure_delay": (0.4, "100ms", "500ms", "2s"),
        "kill_delay": (0.3, "100ms", "5s"),
    }
    return {"cores": dice.choice((1, 2, 2)), "executors": executors} | dice.some(options), ids, hosts


def _lineage(dice, ids, hosts):
    rdds, sizes = {}, {}
    flags = dice.some(
        {"barrier": (0.25, 0.4), "indeterminate": (0.2, 0.4), "checksum": (0.3, 0.7), "cache": (0.35, 0.35)}
    )
    flags |= {"order_sensitive": 0.03}
    places = [*hosts, *hosts, "far", f"executor_{hosts[0]}_{ids[0]}", f"hdfs_cache_{hosts[-1]}"]
    for name in "abcdef"[: dice.randint(1, 6)]:
        names = list(rdds)
        parent = dice.choice(names[-2:]) if names else None
        kind = (
            dice.choice(("source", "shuffle", "shuffle", "shuffle", "join", "narrow", "mixed", "union"))
            if names
            else "source"
        )
        rdd, size = {}, dice.choice((1, 2, 2, 3, 3, 4, 6, 10))
        if kind in ("narrow", "mixed"):
            rdd["narrow"], size = parent, sizes[parent]
        if kind in ("shuffle", "join", "mixed"):
            rdd["shuffle"] = (
                [parent] if kind == "shuffle" else dice.sample(names, min(len(names), 1 + (kind == "join")))
            )
            rdd |= dice.some({"skew": (0.3, [dice.choice((0, 1, 1, 9)) for _ in range(size)])})
        if kind == "union":
            rdd["union"] = [parent, dice.choice(names)]
            size = sum(sizes[member] for member in rdd["union"])
        if kind == "source" and dice.chance(0.5):
            rdd["locations"] = [dice.sample(places, dice.choice((0, 1, 1, 1, 2))) for _ in range(size)]
        rdd["time"] = dice.choice(("1s", [dice.time(3) for _ in range(size)]))
        rdd |= dice.some({"output": (0.4, 1000, [dice.choice((0, 5, 100, 4000)) for _ in range(size)])})
        rdd |= {flag: True for flag, probability in flags.items() if dice.chance(probability)}
        rdds[name], sizes[name] = rdd | {"partitions": size}, size
    return rdds, sizes


def _conf(dice, cluster):
    options = {
        "scheduler.mode": (0.3, "FAIR"),
        "scheduler.revive.interval": (0.1, "300ms", "2s"),
        "scheduler.barrier.maxConcurrentTasksCheck.interval": (1, "2s", "15s"),
        "scheduler.barrier.maxConcurrentTasksCheck.maxFailures": (1, 1, 3),
        "scheduler.maxRetainedRemovedDecommissionExecutors": (0.2, 10),
        "task.maxFailures": (0.3, 3, 6),
        "task.cpus": (
            0.15,
            "0.5",
            cluster["cores"] if all("cores" in e or cluster["cores"] == 2 for e in cluster["executors"]) else 1,
        ),
        "stage.maxConsecutiveAttempts": (0.2, 2, 3),
        "stage.maxAttempts": (0.1, 2, 4),
        "stage.ignoreDecommissionFetchFailure": (0.2, False),
        "shuffle.service.enabled": (0.25, True),
        "shuffle.sort.io.plugin.class": (0.12, "org.apache.spark.shuffle.RssShuffleDataIo"),
        "shuffle.manager": (0.05, "org.apache.spark.shuffle.RssShuffleManager"),
        "shuffle.reduceLocality.enabled": (0.1, False),
        "files.fetchFailure.unRegisterOutputOnHost": (0.2, True),
        "locality.wait": (0.5, "0s", "500ms", "1s", "1500ms"),
        "locality.wait.node": (0.1, "0s", "2s"),
        "locality.wait.legacyResetOnTaskLaunch": (0.1, True),
        "decommission.enabled": (0.5, True),
        "storage.decommission.enabled": (0.5, True),
        "executor.heartbeatInterval": (1, "2s"),
        "network.timeout": (1, "6s"),
        "network.timeoutInterval": (1, "3s"),
    }
    options["executor.cores"] = (0.8, cluster["cores"])
    if dice.chance(0.4):
        options |= {
            "speculation": (1, True),
            "speculation.quantile": (0.9, 0.1, 0.5, 0.75),
            "speculation.multiplier": (0.8, 0.5, 1, 1.5),
            "speculation.interval": (0.2, "250ms"),
            "speculation.task.duration.threshold": (0.2, "1s"),
            "executor.decommission.killInterval": (0.3, "1s"),
        }
    if dice.chance(0.3):
        options |= {
            dice.choice(
                ("excludeOnFailure.enabled",) * 4
                + ("excludeOnFailure.application.enabled", "excludeOnFailure.taskAndStage.enabled")
            ): (1, True),
            "excludeOnFailure.timeout": (1, "3s", "20s"),
            "scheduler.excludeOnFailure.unschedulableTaskSetTimeout": (1, "2s", "10s"),
            "excludeOnFailure.stage.maxFailedTasksPerExecutor": (0.3, 1),
            "excludeOnFailure.application.maxFailedTasksPerExecutor": (0.5, 1),
            "excludeOnFailure.application.maxFailedExecutorsPerNode": (0.3, 1),
            "excludeOnFailure.application.fetchFailure.enabled": (0.3, True),
            "excludeOnFailure.killExcludedExecutors": (0.4, True),
            "excludeOnFailure.killExcludedExecutors.decommission": (0.3, True),
        }
    if "on_demand" in cluster and dice.chance(0.4):
        options |= {
            "dynamicAllocation.enabled": (1, True),
            "dynamicAllocation.minExecutors": (0.4, 1, 2),
            "dynamicAllocation.maxExecutors": (0.5, 3, 4),
            "dynamicAllocation.executorAllocationRatio": (0.2, 0.5),
            "dynamicAllocation.executorIdleTimeout": (1, "1s", "3s"),
            "dynamicAllocation.cachedExecutorIdleTimeout": (0.5, "4s"),
            "dynamicAllocation.shuffleTracking.timeout": (0.5, "2s", "5s"),
            "dynamicAllocation.sustainedSchedulerBacklogTimeout": (0.2, "2s"),
        }
    return {f"spark.{key}": value for key, value in dice.some(options).items()}


def _resources(dice, data):
    """Adds GPUs, and two resource profiles of a kind that Spark takes with these settings."""
    conf, cluster, rules = data["conf"], data["cluster"], RULES[data["spark"]]
    dynamic, gpus = "spark.dynamicAllocation.enabled" in conf, dice.choice((0, 1, 1, 2))
    if gpus:
        conf["spark.executor.resource.gpu.amount"] = gpus
        conf |= dice.some({"spark.task.resource.gpu.amount": (0.7, 1, 0.5, 0.4, 0.25, gpus)})
    if dice.chance(0.2):
        return
    conf |= dice.some({"spark.scheduler.resource.profileMergeConflicts": (0.8, True)})
    data["profiles"] = {}
    for name in "pq":
        executor = dice.some({"cores": (0.6, 2, 3, 4), "gpu": (0.5, 1, 2)}) if dynamic else {}
        devices = executor.get("gpu", 0) if dynamic else gpus
        most = executor.get("cores", min(cluster["cores"], *(e.get("cores", 4) for e in cluster["executors"])))
        task = {"cpus": dice.choice((1, most, min(2, most), 0.5 if rules.shares_cores else 1))}
        large_share = 0.7 if rules.shares_devices and not executor else 0.3
        task |= dice.some({"gpu": (0.7 * bool(devices), 1, 0.5, 0.25, large_share, devices)})
        data["profiles"][name] = {"task": task, "executor": executor}
    for rdd in data["rdds"].values():
        rdd |= dice.some({"profile": (0.6, "p", "q")})


def _jobs(dice, rdds, sizes):
    jobs = []
    for number in range(dice.choice((1, 1, 2, 2, 3))):
        rdd = dice.choice(list(rdds)[-2:] if number == 0 else list(rdds)[-4:])
        options = {
            "at": (0.4, dice.time(4)),
            "pool": (0.7, "a", "b", "c"),
            "group": (1, "g", "h"),
            "tags": (1, "t", ["t", "u"]),
            "commit": (0.5, True),
            "commit_time": (0.7, "300ms", "3s"),
            "interrupt_on_cancel": (0.3, True),
            "partitions": (0.15, dice.sample(range(sizes[rdd]), dice.randint(1, sizes[rdd]))),
        }
        job = {"name": f"job{number}", "rdd": rdd} | dice.some(options)
        if jobs and dice.chance(0.35):
            job |= {"after": dice.choice(jobs)["name"], "delay": dice.time(2)}
        if len(rdds[rdd].get("shuffle", ())) == 1 and "narrow" not in rdds[rdd] and "partitions" not in job:
            job |= dice.some({"map_stage": (0.1, True)})
        jobs.append(job)
    return jobs


def _fault(dice, data, at, ids, hosts):
    executor, host, job = dice.choice(ids), dice.choice(hosts), dice.choice(data["jobs"])
    last = max(rdd["partitions"] for rdd in data["rdds"].values()) - 1
    aim = dice.some(
        {
            "partition": (0.6, 0, 0, min(1, last), min(2, last)),
            "executor": (0.2, executor),
            "runs": (0.5, [2], [1, 2], [1, 2, 3], "all"),
        }
    )
    queue = dice.choice(("network", "backend", "results", "results", "dag", "dag", "offers"))
    lane = dice.some({"executor": (0.6 * (queue in ("network", "results")), executor)})
    weighted = [
        (5, {"kill_executor": executor, "at": at}),
        (2, {"preempt_executor": executor, "at": at}),
        (1, {"silence_executor": executor, "at": at}),
        (2, {"decommission_executor": executor, "at": at}),
        (1, {"kill_host": host, "at": at}),
        (0.5, {"decommission_host": host, "at": at}),
        (0.4, {"cancel_job": job["name"], "at": at}),
        (0.3, {"cancel_group": job["group"], "future_jobs": dice.chance(0.5), "at": at}),
        (0.1, {"cancel_tag": "t", "at": at}),
        (0.3, {"cancel_stage": dice.randint(0, 3), "at": at}),
        (0.7, {"kill_task": dice.randint(0, 8), "at": at}),
        (8, {"delay": queue, "at": max(0, round(at - dice.choice((0, 0.01)), 3)), "by": dice.time(2)} | lane),
        (5, {"fail_task": "all"} | aim | dice.some({"after": (0.5, dice.time(1)), "fatal": (0.02, True)})),
        (4, {"fail_fetch": "all", "map": dice.randint(0, 1)} | aim),
        (4, {"fail_fetch": "all", "after": dice.time(5)} | aim),  # a straggler's comes after the stage is retried
        (1, {"out_of_memory": "all"} | aim | dice.some({"after": (0.5, dice.time(1))})),
        (4, {"slow_task": "all", "time": dice.time(12)} | aim),
    ]
    return dice.choices([fault for _, fault in weighted], [weight for weight, _ in weighted])[0]
