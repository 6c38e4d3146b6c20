"""Which of the settings that a user gives are slips, are ignored, or cannot matter to this scenario."""

from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import lru_cache

from sparksim.policies import Master, SparkConf, settings
from sparksim.policies.versions import release_of
from sparksim.scenario.cuts import CUT_SETTINGS
from sparksim.scenario.model import Scenario
from sparksim.support.errors import nearest

# Adaptive execution and driver programs read the rest for themselves.
ONLY_FOR_CUTS = CUT_SETTINGS.keys() - {each.key for each in (settings.DEFAULT_PARALLELISM, *settings.ADAPTIVE_SETTINGS)}
_SLIP = 2  # letters added or left out
_LETTERS = {key: Counter(key.lower()) for key in settings.SETTINGS}


@lru_cache(maxsize=1024)
def misspelt_setting(key: str) -> str | None:
    """The modelled setting that this is a slip for, if any. Spark has hundreds of others, which are no mistake."""
    if settings.name_of(key):
        return None
    renamed = key.replace("spark.blacklist.", "spark.excludeOnFailure.").replace("Blacklisted", "Excluded").lower()
    for typed in dict.fromkeys((renamed, f"spark.{renamed}", renamed.removesuffix(".enabled"), f"{renamed}.enabled")):
        letters = Counter(typed)
        slips = {}
        for known, own in _LETTERS.items():
            if abs(len(known) - len(typed)) <= _SLIP and (own - letters).total() <= _SLIP:
                same = sum(block.size for block in SequenceMatcher(None, known.lower(), typed).get_matching_blocks())
                slips[known] = len(known) + len(typed) - 2 * same
        if slips and min(slips.values()) <= (_SLIP if typed.endswith(renamed) else 0):
            return min(slips, key=slips.__getitem__)
    return None


def is_modelled(key: str, scenario: Scenario) -> bool:
    name = settings.name_of(key)
    if name is None or not name.is_read_by(release_of(scenario.spark)):
        return False
    return not Master.parse(scenario.cluster.master).ignores(key)


def instead_of(key: str) -> str | None:
    """What the user may want in place of a setting that the model does not read."""
    if (name := settings.NAMES.get(key)) and name.until:
        setting, _ = next(settings.named({key: ""}, None))
        return f"Spark {'.'.join(map(str, name.until))} dropped this name, so use {setting.key}"
    if key == "spark.master":
        return "use `cluster.master` in the scenario"
    close = nearest(key, settings.SETTINGS, 0.9)
    return f"did you mean {close!r}?" if close and close != key else None


def read_by_cuts(scenario: Scenario) -> set[str]:
    """The settings by which some RDD's partitions would be decided again."""
    return {key for rdd in scenario.rdds.values() if rdd.cut for key in rdd.cut.reads}


def unread(key: str, conf: SparkConf, master: Master) -> str | None:
    """Why the model passes over a setting that would matter to Spark, if it does."""
    if key == settings.CORES_MAX.key and not (master.kind == "standalone" and master.min_registered_ratio(conf)):
        return "the model does not cap an application's cores; use --executors or --cores"
    if key in ONLY_FOR_CUTS or (key == settings.DEFAULT_PARALLELISM.key and not conf[settings.ADAPTIVE]):
        return "no RDD has a `cut` that follows this setting, so it changes no `partitions`; use --partitions"
    return None


def dormant(key: str, conf: SparkConf, master: Master) -> str | None:
    """Why a setting can have no effect beside the others, in Spark as here, if it cannot."""
    if key.startswith("spark.speculation.efficiency."):
        return "Spark's efficiency rule never spares a task"
    switches = {
        "spark.speculation.": [settings.SPECULATION],
        "spark.dynamicAllocation.": [settings.DYNAMIC_ALLOCATION],
        "spark.sql.adaptive.": [settings.ADAPTIVE],
        "spark.storage.decommission.": [settings.DECOMMISSION],
        "spark.excludeOnFailure.": [settings.EXCLUDE, settings.EXCLUDE_APPLICATION, settings.EXCLUDE_TASK_AND_STAGE],
    }
    for prefix, needed in switches.items():
        if key.startswith(prefix) and not any(switch.key == key or conf[switch] for switch in needed):
            return f"{needed[0].key} is false"
    backends = {"spark.yarn.": "yarn", "spark.kubernetes.": "k8s", "spark.standalone.": "standalone"}
    for prefix, backend in backends.items():
        if key.startswith(prefix) and master.kind != backend:
            return f"cluster.master is not {backend}"
    followers = list(_followers(key))
    only_a_default = key in (settings.LOCALITY_WAIT.key, settings.EXCLUDE.key, settings.NETWORK_TIMEOUT.key)
    if only_a_default and all(settings.SETTINGS[follower] in conf for follower in followers):
        return f"it is only the default for {', '.join(followers)}, which the scenario sets"
    return None


def _followers(key: str) -> Iterator[str]:
    return (other.key for other in settings.SETTINGS.values() if getattr(other.default, "key", None) == key)
