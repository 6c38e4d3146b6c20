"""The scenario's settings: the log's own, with the defaults of its version of Spark."""

from pathlib import Path

from sparksim.eventlog import guess
from sparksim.eventlog.inference.draft import Draft, Yaml
from sparksim.policies import Master, SettingError, SparkConf, settings
from sparksim.policies.conf import Time
from sparksim.policies.versions import nearest_modelled
from sparksim.scenario.pools import read_pools
from sparksim.support.errors import InputError

# These made the log's jobs, partitions and executors what they are. A replay takes those as they came.
BAKED_IN = frozenset(
    [key for key in settings.SETTINGS if key.startswith("spark.sql.adaptive.")]
    + [settings.DEFAULT_PARALLELISM.key, settings.CORES_MAX.key]
    + [settings.MIN_REGISTERED_RATIO.key, settings.MAX_REGISTERED_WAIT.key]
)

# What Spark did before a version, in terms of the settings that came with it.
_BEFORE = [((3, 1), settings.LEGACY_LOCALITY_RESET, "true"), ((3, 4), settings.SPECULATION_EFFICIENCY, "false")]


def infer_settings(draft: Draft) -> SparkConf:
    log, master = draft.log, draft.master
    version = _version(draft)
    if log.version is None:
        draft.guess(f"The log does not give Spark's version, so it is taken to be {version[0]}.x, going by its events.")
    rules = nearest_modelled(version)
    unused = {*BAKED_IN, *Master.parse(master).forced_settings(), settings.ALLOCATION_FILE.key}
    values = {setting.key: value for since, setting, value in _BEFORE if version < since}
    for key, value in log.conf.items():
        setting = settings.SETTINGS[key]
        if key not in unused and SparkConf(version=rules).knows(setting):
            values[key] = value + setting.parse.unit if isinstance(setting.parse, Time) and value.isdigit() else value
    if master in ("yarn", "k8s"):  # the wait for executors is part of the first job's `at`
        values[settings.MIN_REGISTERED_RATIO.key] = "0"
    while True:
        try:
            settings.validate(SparkConf(values, rules))
            return SparkConf(values, rules)
        except SettingError as error:  # other versions and vendors allow what these rules do not
            if values.pop(error.key, None) is None:
                raise
            draft.guess(
                "Spark would now refuse the log's value of {}, so the default is used.", error.key, when=guess.is_unset
            )


def infer_pools(draft: Draft, conf: SparkConf, folder: Path | None) -> Yaml | None:
    """A log names its pools file and holds none of it, so a file of that name is looked for beside the log."""
    name = draft.log.conf.get(settings.ALLOCATION_FILE.key)
    if draft.log.pools is not None:
        return draft.log.pools
    if name and folder is not None and name.endswith(".xml"):
        try:
            pools = read_pools(name, folder)
        except InputError:
            pass
        else:
            draft.guess(f"The pools are those in the {name} that lies beside the log.", when=guess.has_same_pools)
            return dict(pools)
    if conf[settings.SCHEDULER_MODE] == "FAIR" and (name or len({job.pool for job in draft.jobs}) > 1):
        draft.guess(
            "Pools' weights and minimum shares are not logged, so all are alike. --pools FILE gives them.",
            when=guess.has_same_pools,
        )
    # The default pool is FAIR only with no file at all, and only since SPARK-42157 (POOL-5).
    fifo = conf[settings.SCHEDULER_MODE] == "FAIR" and (name or _version(draft) < (3, 3))
    return {"default": {"mode": "FIFO"}} if fifo else None


def _version(draft: Draft) -> tuple[int, ...]:
    names_partitions = any(task.partition is not None for task in draft.log.tasks.values())  # from 3.3
    return tuple(map(int, (draft.log.version or ("3.5" if names_partitions else "1.0")).split(".")))
