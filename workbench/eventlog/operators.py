"""Plain words for Spark's operators. Spark's own names can hold a table or a path, so only these words are shown."""

import re
from functools import lru_cache

SCAN, WRITE = "scan", "write"
# In the order in which they are listed, each with the names of SQL's operators and of RDDs' methods that it stands for.
_WORDS = {
    "cached scan": r"InMemoryTableScan|Scan In-memory",
    "": r"Scan ExistingRDD|Scan OneRowRelation|LocalTableScan",
    SCAN: r"(File|Batch|MicroBatch|HiveTable)?Scan|(text|sequence|object|hadoop|newAPIHadoop)File|wholeTextFiles",
    "sort-merge join": r"SortMergeJoin",
    "hash join": r"ShuffledHashJoin",
    "broadcast join": r"BroadcastHashJoin",
    "nested-loop join": r"BroadcastNestedLoopJoin",
    "cross join": r"CartesianProduct|cartesian",
    "join": r"join|(left|right|full)OuterJoin|cogroup|CoGroup",
    "window": r"Window(GroupLimit)?",
    "Python": r"(Batch|Arrow)EvalPython|\w*In(Pandas|Arrow)",
    "explode": r"Generate",
    "aggregate": r"(Hash|ObjectHash|Sort|Tungsten|tree)Aggregate|(reduce|aggregate|combine|fold)ByKey|distinct",
    "group": r"groupBy(Key)?|MapGroups",
    "state": r"StateStoreSave|FlatMapGroupsWithState",
    "union": r"[Uu]nion",
    "sort": r"Sort|sortBy(Key)?|TakeOrderedAndProject",
    WRITE: r"WriteFiles|saveAs\w+File|AppendData|Overwrite\w+|WriteToDataSourceV2"
    r"|Execute (InsertInto|SaveInto|\w+AsSelect)\w*",
}
_PATTERNS = {word: re.compile(rf"(?:Gpu|Photon)?(?:{names})\b") for word, names in _WORDS.items()}


@lru_cache(maxsize=1024)
def operator_word(name: str) -> str:
    """Empty for an operator that is unknown, or too ordinary to list."""
    return next((word for word, pattern in _PATTERNS.items() if pattern.match(name)), "")


def in_order(words: set[str]) -> tuple[str, ...]:
    return tuple(word for word in _WORDS if word and word in words)
