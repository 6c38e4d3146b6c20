"""Shapes that production has, each as a function of its size, and the features that any of them can be given."""

from collections.abc import Callable
from typing import Any

Data = dict[str, Any]
Shape = Callable[[int], Data]


def _around(median: str, sigma: float = 0.5) -> Data:
    return {"lognormal": {"median": median, "sigma": sigma}}


def _cluster(executors: int) -> Data:
    return {"executors": executors, "cores": 4}


def _jobs_at_once(count: int) -> list[Data]:
    return [{"rdd": "a", "name": f"j{job}"} for job in range(count)]


def stragglers(n: int) -> Data:
    """Two waves of very uneven tasks, a quarter of which get a speculative copy."""
    return {
        "spark": "3.5",
        "conf": {"spark.speculation": True},
        "cluster": _cluster(n),
        "rdds": {"a": {"partitions": 8 * n, "time": _around("120s", 0.8)}},
        "jobs": [{"rdd": "a"}],
    }


def exclusion(n: int) -> Data:
    """A queue of jobs on a small cluster, with exclusion on and a failure to set it off."""
    return {
        "conf": {"spark.excludeOnFailure.enabled": True},
        "cluster": _cluster(20),
        "rdds": {"a": {"partitions": 10, "time": _around("10s")}},
        "jobs": _jobs_at_once(n),
        "faults": [{"fail_task": "a", "partition": 1, "after": "1s"}],
    }


def batches(n: int) -> Data:
    """Small jobs, one after another, on a large idle cluster."""
    return {
        "cluster": _cluster(n // 5),
        "rdds": {"a": {"partitions": 2, "time": "100ms"}},
        "jobs": [{"rdd": "a", "repeat": n}],
    }


def pools(n: int) -> Data:
    """A queue of jobs, each in a FAIR pool of its own."""
    return {
        "conf": {"spark.scheduler.mode": "FAIR"},
        "cluster": _cluster(50),
        "pools": {f"p{job}": {"weight": 1 + job % 3, "min_share": job % 2} for job in range(n)},
        "rdds": {"a": {"partitions": 20, "time": _around("10s")}},
        "jobs": [job | {"pool": f"p{number}"} for number, job in enumerate(_jobs_at_once(n))],
    }


def hot_hosts(n: int) -> Data:
    """All the input lies on a tenth of the hosts."""
    locations = [f"host-{1 + partition % (n // 10)}" for partition in range(10 * n)]
    return {
        "cluster": _cluster(n),
        "rdds": {"a": {"partitions": 10 * n, "time": _around("1s"), "locations": locations}},
        "jobs": [{"rdd": "a"}],
    }


def losses(n: int) -> Data:
    """A fifth of the hosts are lost, one at a time, while the map stage runs."""
    return {
        "cluster": _cluster(n),
        "rdds": {"a": {"partitions": 12 * n, "time": _around("10s", 0.2)}, "b": {"shuffle": "a", "partitions": n}},
        "jobs": [{"rdd": "b"}],
        "faults": [{"kill_host": f"host-{host}", "at": round(5 + 20 * host / n, 3)} for host in range(1, n, 5)],
    }


def barriers(n: int) -> Data:
    """A queue of barrier jobs, of which two fit at a time."""
    return {
        "cluster": _cluster(5),
        "rdds": {"a": {"partitions": 8, "time": _around("2s"), "barrier": True}},
        "jobs": _jobs_at_once(n),
    }


# Each with the size from which it is grown.
SHAPES: dict[Shape, int] = {
    stragglers: 200,
    exclusion: 100,
    batches: 500,
    pools: 100,
    hot_hosts: 100,
    losses: 100,
    barriers: 100,
}


def _with_conf(data: Data, conf: Data) -> Data:
    return data | {"conf": data.get("conf", {}) | conf}


def _dynamic(data: Data) -> Data:
    most = data["cluster"]["executors"]
    conf = {"enabled": True, "maxExecutors": most, "executorIdleTimeout": "5s", "minExecutors": min(most, 5)}
    data = data | {"cluster": data["cluster"] | {"on_demand": {"startup": "2s"}}}
    return _with_conf(data, {f"spark.dynamicAllocation.{key}": value for key, value in conf.items()})


def _failing(data: Data) -> Data:
    """One launch in twenty fails, and executors are excluded for it for a short while."""
    fault = {"fail_task": "a", "chance": 0.05, "after": "50ms"}
    conf = {"spark.excludeOnFailure.enabled": True, "spark.excludeOnFailure.timeout": "5s", "spark.task.maxFailures": 8}
    return _with_conf(data | {"faults": [*data.get("faults", []), fault]}, conf)


FEATURES: dict[str, Callable[[Data], Data]] = {
    "plain": lambda data: data,
    "check": lambda data: data | {"check": True},
    "fair": lambda data: _with_conf(data, {"spark.scheduler.mode": "FAIR"}),
    "dynamic": _dynamic,
    "locality": lambda data: data | {"rdds": data["rdds"] | {"a": {"locations": {"replicas": 3}} | data["rdds"]["a"]}},
    "speculation": lambda data: _with_conf(data, {"spark.speculation": True}) | {"spark": "4.3"},
    "exclusion": lambda data: _with_conf(data, {"spark.excludeOnFailure.enabled": True}),
    "failures": _failing,
    "gpus": lambda data: _with_conf(
        data, {"spark.executor.resource.gpu.amount": 2, "spark.task.resource.gpu.amount": 1}
    ),
}
