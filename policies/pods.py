"""When Kubernetes creates the pods of one request, worked out ahead of time (POD-1, POD-2)."""

from sparksim.policies import settings
from sparksim.policies.conf import SparkConf

PACING = settings.POD_BATCH_SIZE, settings.POD_BATCH_DELAY, settings.MAX_PENDING_PODS


def first_batch(conf: SparkConf) -> int:
    return min(conf[settings.POD_BATCH_SIZE], conf[settings.MAX_PENDING_PODS])


def creation_times(conf: SparkConf, count: int, startup: int) -> list[int]:
    """From the request, for pods that each stay pending for `startup`."""
    size, delay, most = (conf[setting] for setting in PACING)
    times: list[int] = []
    for index in range(count):
        turn = times[index - size] + delay if index >= size else 0
        room = times[index - most] + max(1, startup) if index >= most else 0
        times.append(max(turn, room + -room % delay))
    return times
