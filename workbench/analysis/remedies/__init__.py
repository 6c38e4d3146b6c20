"""Every remedy that advice knows. Each modelled setting is tried by one of them, or is left out here with a reason."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from sparksim.analysis.candidates import Candidate, Evidence, Remedy
from sparksim.analysis.remedies import capacity, failures, partitions, scheduling
from sparksim.policies import settings as s
from sparksim.policies.conf import Setting
from sparksim.policies.versions import Release

REMEDIES = [
    each
    for module in (scheduling, partitions, failures, capacity)
    for each in vars(module).values()
    if isinstance(each, Remedy)
]

LEFT_OUT: dict[str, tuple[Setting[Any], ...]] = {
    "It describes the cluster, and setting it would not make that so": (
        s.EXECUTOR_GPUS,
        s.DECOMMISSION_KILL_INTERVAL,
        s.DECOMMISSION_FORCE_KILL,
    ),
    "It bears on memory or on the driver's load, which are not simulated": (
        s.MAX_DIRECT_RESULT_SIZE,
        s.HEARTBEAT_INTERVAL,
        s.POD_RECOVERY_MODE,
        s.CANCELLED_GROUPS_TO_TRACK,
    ),
    "It guards a result's correctness or the program's intent, which no gain outweighs": (
        s.CHECKSUM_RETRY,
        s.MERGE_PROFILES,
        s.MAX_STAGE_ATTEMPTS,
    ),
    "It only holds back the first job, from which the makespan counts": (s.MIN_REGISTERED_RATIO, s.MAX_REGISTERED_WAIT),
    "It is how long the driver waits to learn why an executor went, which takes seconds at most": (
        s.STANDALONE_REMOVE_DELAY,
        s.YARN_LOSS_REASON_DELAY,
        s.K8S_LOSS_REASON_DELAY,
    ),
    "It changes nothing in the model (SPEC-4)": (
        s.SPECULATION_EFFICIENCY,
        s.SPECULATION_RATE_MULTIPLIER,
        s.SPECULATION_LONG_RUN_FACTOR,
    ),
    "--executors is tried in its place": (s.CORES_MAX,),
    "It names a file, so the advice names the pool to edit": (s.ALLOCATION_FILE,),
    "The heartbeat timeout, whose default it is, is tried in its place": (s.NETWORK_TIMEOUT,),
    "A partition size is tried in its place": (s.MIN_FILE_PARTITIONS, s.PARALLELISM_FIRST),
    "No locality wait is tried, which does all that it could": (s.REVIVE_INTERVAL,),
    "No exclusion is tried, which does all that it could": (s.EXCLUDE_TIMEOUT, s.MAX_TASK_ATTEMPTS_PER_EXECUTOR),
    "Killing excluded executors is tried, which frees their place sooner": (s.DECOMMISSION_EXCLUDED,),
}


def candidates(run: Evidence, release: Release | None = None) -> Iterator[Candidate]:
    """Those that the run's symptoms call for, and that its own release of Spark can be given."""
    for remedy in REMEDIES:
        for candidate in remedy.propose(run):
            conf = {_key_in(release or run.conf.release, key): text for key, text in candidate.change.conf.items()}
            if candidate.change and "" not in conf:
                yield candidate._replace(change=replace(candidate.change, conf=conf))


def _key_in(release: Release, key: str) -> str:
    """The setting's key in that release, or nothing if it has none."""
    names = (s.custom_resource(key) or s.SETTINGS[key]).names
    return next((name.key for name in names if name.is_read_by(release) and name.translate is str), "")
