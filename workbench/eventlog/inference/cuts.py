"""Infers the rule that gave each stage its partitions. A stage that no rule explains keeps its number."""

from sparksim.eventlog.inference.draft import Draft, Node, StageNode, Yaml
from sparksim.eventlog.recording import Origin
from sparksim.policies import Master, SparkConf, settings
from sparksim.policies.shuffle_reads import shuffle_partitions
from sparksim.scenario import limits
from sparksim.scenario.cuts import Cut
from sparksim.scenario.layouts import Conditions, scanned
from sparksim.scenario.values import Problem


def infer_cuts(draft: Draft, conf: SparkConf) -> None:
    master = Master.parse(draft.master)
    heads: dict[Node, tuple[StageNode, Conditions]] = {}
    for node in draft.stage_nodes:
        head: Node = node
        while head.narrow:
            head = head.narrow[0]
        is_whole = node.stage.rdds and node.partitions == node.stage.rdds[0].partitions == len(node.wanted)
        if is_whole and not node.stage.barrier and head not in heads:
            values = SparkConf(draft.log.conf | node.job.conf, conf.version)
            heads[head] = node, Conditions(values, master, _cores_at(draft, node.job.submitted), 1, ())
    of_rdds = [each for each in heads.values() if each[0].stage.origin in (Origin.COLLECTION, Origin.SHUFFLE)]
    multiples = _multiples(of_rdds)
    for head, (node, under) in heads.items():
        if rule := _rule(draft, head, node, under, multiples):
            reads = Cut.model_validate(rule).reads
            own = {key: under.conf.values[key] for key in reads if key in under.conf.values}
            counts_cores = settings.DEFAULT_PARALLELISM.key in reads and settings.DEFAULT_PARALLELISM not in under.conf
            head.cut = rule | {"conf": own | rule.get("conf", {})} | ({"cores": under.cores} if counts_cores else {})


def _cores_at(draft: Draft, time: int) -> int:
    executors = draft.log.executors.values()
    return sum(each.cores for each in executors if each.added <= time and (each.removed is None or time < each.removed))


def _multiples(stages: list[tuple[StageNode, Conditions]]) -> tuple[float, ...]:
    """The numbers of partitions, over the default parallelism, that this program is taken to derive from it.

    A log does not tell a number that the program gave from the default. One that sets the default uses it somewhere.
    One that does not is taken to give its numbers if any collection has another, as then the rest may match by chance.
    """
    if any(settings.DEFAULT_PARALLELISM in under.conf for _, under in stages):
        return (1,) if any(node.partitions == under.parallelism for node, under in stages) else (0.5, 2)
    collections = (each for each in stages if each[0].stage.origin is Origin.COLLECTION and each[0].partitions > 1)
    return (1,) if all(node.partitions == under.parallelism for node, under in collections) else ()


def _rule(draft: Draft, head: Node, node: StageNode, under: Conditions, multiples: tuple[float, ...]) -> Yaml | None:
    origin, is_set = node.stage.origin, settings.DEFAULT_PARALLELISM in under.conf
    if bool(head.shuffle) != (origin in (Origin.SHUFFLE, Origin.SQL_SHUFFLE)):
        return None
    if origin is Origin.FILES:
        return _files(draft, node, under)
    if origin is Origin.BLOCKS:
        return {"by": "blocks"}
    if origin is Origin.SQL_SHUFFLE:
        return _sql_shuffle(head, node, under)
    if origin is Origin.SHUFFLE and not is_set:
        if node.partitions != max(parent.partitions for parent in head.shuffle):
            return None
        rule = "parents"
    elif origin is not Origin.OTHER and node.partitions / under.parallelism in multiples:
        rule = "parallelism"
    else:
        return None
    draft.guess("The partitions of {} match Spark's default, so they are taken to follow it.", node.name)
    return {"by": rule}


def _files(draft: Draft, node: StageNode, under: Conditions) -> Yaml:
    """Before Spark 3.0 a plan does not give the files' size, so more data is only known to make more tasks."""
    plan = node.stage.plan
    if (
        not plan
        or not plan.scans
        or any(size > limits.BYTES or files > limits.PARTITIONS for files, size in plan.scans)
    ):
        return {"by": "blocks"}
    files, sizes = zip(*plan.scans, strict=True)
    rule: Yaml = {"by": "files", "files": files, "size": sizes}
    try:
        split, whole = (
            abs(len(scanned(Cut(**rule, splittable=each), under.conf, under.parallelism)) - node.partitions)
            for each in (True, False)
        )
    except Problem:
        return {"by": "blocks"}
    draft.guess("The files that a scan reads ({}) are taken to be alike, and splittable if the log allows.", node.name)
    return rule | {"splittable": split <= whole or node.partitions > sum(files)}


def _sql_shuffle(head: Node, node: StageNode, under: Conditions) -> Yaml | None:
    plans = [parent.stage.plan if isinstance(parent, StageNode) else None for parent in head.shuffle]
    known = [plan for plan in plans if plan]
    adaptive = any(plan.adaptive for plan in known)
    setting = shuffle_partitions(under.conf, adaptive)
    counts = {plan.reducers or setting for plan in known}
    if len(counts) > 1 or not all(plan.by_key for plan in known):
        return None
    if not adaptive:  # only the number shows the rule, as older plans do not say who chose it
        return {"by": "shuffle"} if node.partitions == setting else None
    if not 0 < (count := counts.pop()) <= limits.PARTITIONS:
        return None
    rule: Yaml = {"by": "shuffle", "adapted": True}
    if count != setting:  # a vendor's default, which no log lists
        rule["conf"] = {settings.SHUFFLE_PARTITIONS.key: str(count)}
    own = node.stage.plan
    return rule | ({"join": own.join, "pieces": own.pieces} if own and own.join and len(plans) == 2 else {})
