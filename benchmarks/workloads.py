"""The scenarios that are timed, each as a function of its size."""

from typing import Any

Data = dict[str, Any]
_ABOUT_A_SECOND = {"uniform": {"min": "500ms", "max": "1500ms"}}


def two_stages(tasks: int, executors: int) -> Data:
    return {
        "cluster": {"executors": executors, "cores": 4},
        "rdds": {
            "map": {"partitions": tasks // 2, "time": _ABOUT_A_SECOND},
            "reduce": {"shuffle": "map", "time": _ABOUT_A_SECOND},
        },
        "jobs": [{"rdd": "reduce"}],
    }


def eventful(tasks: int, executors: int) -> Data:
    """Three replicas of each block, speculation with stragglers to catch, FAIR, and one task in a hundred failing."""
    data = two_stages(tasks, executors)
    partitions = tasks // 2
    data["conf"] = {"spark.speculation": "true", "spark.scheduler.mode": "FAIR"}
    data["rdds"]["map"]["locations"] = [
        [f"host-{(partition * stride) % executors + 1}" for stride in (1, 7, 13)] for partition in range(partitions)
    ]
    data["faults"] = [
        {"fail_task": "all", "partition": list(range(0, partitions, 100))},
        {"slow_task": "all", "partition": list(range(partitions - 1, 0, -1000)), "time": "60s"},
    ]
    return data


def many_jobs(jobs: int, *, at_once: bool) -> Data:
    """Each with a shuffle of its own, in one of ten FAIR pools."""
    rdds: Data = {}
    for job in range(jobs):
        rdds[f"map{job}"] = {"partitions": 10, "time": _ABOUT_A_SECOND}
        rdds[f"reduce{job}"] = {"shuffle": f"map{job}", "time": _ABOUT_A_SECOND}
    return {
        "conf": {"spark.scheduler.mode": "FAIR"},
        "cluster": {"executors": 10, "cores": 4},
        "rdds": rdds,
        "jobs": [
            {"rdd": f"reduce{job}", "pool": f"pool{job % 10}", "at": 0 if at_once else 5 * job} for job in range(jobs)
        ],
    }


def chain(stages: int) -> Data:
    rdds: Data = {"step0": {"partitions": 8}}
    rdds |= {f"step{n}": {"shuffle": f"step{n - 1}"} for n in range(1, stages)}
    return {"cluster": {"executors": 2, "cores": 4}, "rdds": rdds, "jobs": [{"rdd": f"step{stages - 1}"}]}


def idle(pause: str) -> Data:
    """Two small jobs on 200 executors, with every periodic check switched on."""
    return {
        "conf": {
            "spark.speculation": "true",
            "spark.dynamicAllocation.enabled": "true",
            "spark.dynamicAllocation.minExecutors": 200,
        },
        "cluster": {"executors": 200, "cores": 4, "on_demand": {}},
        "rdds": {"small": {"partitions": 10}},
        "jobs": [{"rdd": "small"}, {"rdd": "small", "at": pause}],
    }
