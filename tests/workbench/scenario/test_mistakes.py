"""Every kind of mistake is refused with its line and its mend."""

import pytest

from sparksim.scenario import parse_scenario
from sparksim.support.errors import InputError
from tests.workbench.scenario.samples import CLEAN, edited

FAULT = '{kill_executor: "2", at: 30s}'
MODE = "spark.scheduler.mode: FAIR"

MISTAKES = [
    # Keys
    ("cluster:", "clutser:", 5, "did you mean 'cluster'?"),
    ("partitions: 3", "partitons: 3", 9, "rdds.lines.partitons: unknown key; did you mean 'partitions'?"),
    ("    time: 1500ms", "    Time: 1500ms", 13, "did you mean 'time'?"),
    ("  cores: 2", "cores: 2", 7, "it belongs in an entry of `cluster.executors` or under `cluster`"),
    (f"  {MODE}", MODE, 2, "a setting belongs under `conf`"),
    ("pool: etl", "pool: etl, cache: true", 15, "it belongs in an RDD"),
    ("cache: true", "cache", 9, "'cache' has no value"),
    ("time: 2s", "time:2s", 9, "put a space after the colon"),
    ("    partitions: 2", "    partitions: 2\n    partitions: 4", 13, "duplicate key 'partitions', first on line 12"),
    ("cache: true", "time: 1s", 9, "duplicate key 'time', first on line 9"),
    ("  counts:", "  ' lines':", 10, "duplicate key 'lines'"),
    ("", "jobs: []\n", 18, "duplicate key 'jobs', first on line 14"),
    ("rdd: counts, ", "", 15, "jobs[0].rdd: this key is required"),
    (", at: 30s", "", 17, "faults[0].at: this key is required"),
    ("  - {name: report, rdd: counts, pool: etl}\n", "", 14, "at least one entry"),
    ("", "format: 2\nnovelty: 1\n", 18, "upgrade sparksim"),
    # Names
    ("shuffle: lines", "shuffle: line", 11, "there is no RDD 'line'; did you mean 'lines'?"),
    ("shuffle: lines", "shuffle:\n      - lines\n      - wrods", 13, "there is no RDD 'wrods'"),
    ("shuffle: lines", "shuffle: lines, lines", 11, "write a list in brackets"),
    ("rdd: counts", "rdd: count", 15, "did you mean 'counts'?"),
    ("pool: etl", "after: reprot", 15, "there is no job 'reprot'; did you mean 'report'?"),
    ('"2", at', "7, at", 17, "there is no executor '7'; use one of 1, 2"),
    (FAULT, "{kill_host: host2, at: 1s}", 17, "did you mean 'host-2'?"),
    (FAULT, "{cancel_group: etl, at: 1s}", 17, "there is no group 'etl'"),
    (FAULT, "{fail_task: ALL}", 17, "did you mean 'all'?"),
    ("", "expect:\n  jobs: {reports: succeeded}\n", 19, "did you mean 'report'?"),
    ("", "expect:\n  jobs: {report: success}\n", 19, "did you mean 'succeeded'?"),
    ("executors: 2", "executors:\n    - {id: 2}\n    - {id: '2'}", 8, "an earlier executor has the id '2'"),
    # Lineage
    ("partitions: 3,", "narrow: counts,", 9, "cycle, lines -> counts -> lines"),
    ("pool: etl", "after: report", 15, "cycle, report -> report"),
    ("partitions: 3, ", "", 9, "a source needs `partitions`"),
    ("shuffle: lines", "narrow: lines", 12, "it inherits 3 partitions"),
    ("time: 2s", "time: [1s, 2s]", 9, "2 entries for 3 partitions"),
    ("pool: etl", "partitions: [2]", 15, "there is no partition 2"),
    # Faults
    ("kill_executor", "kill_executer", 17, "did you mean 'kill_executor'?"),
    (FAULT, "", 17, "expected a fault"),
    (FAULT, "{fail_task: lines, at: 1s}", 17, "remove `at`"),
    (FAULT, "{fail_task: lines, runs: 0}", 17, "expected 1 or more"),
    (FAULT, "{fail_task: all, partition: 3}", 17, "there is no partition 3"),
    (FAULT, "{fail_task: all, executor: 1, host: host-2}", 17, "cannot strike"),
    (FAULT, "{fail_fetch: lines}", 17, "reads no shuffle"),
    (FAULT, "{delay: dag, executor: 1, at: 0, by: 1}", 17, "only be delayed as a whole"),
    # Settings
    (MODE, "spark.scheduler.mod: FAIR", 2, "did you mean 'spark.scheduler.mode'?"),
    (MODE, "scheduler.mode: FAIR", 2, "did you mean 'spark.scheduler.mode'?"),
    (MODE, "spark.speculation.enabled: true", 2, "did you mean 'spark.speculation'?"),
    (MODE, "spark.dynamicAllocation: true", 2, "did you mean 'spark.dynamicAllocation.enabled'?"),
    (MODE, "spark.dynamicAllocation.maxExecutor: 1", 2, "did you mean 'spark.dynamicAllocation.maxExecutors'?"),
    (MODE, "spark.blacklist.enable: true", 2, "did you mean 'spark.excludeOnFailure.enabled'?"),
    (MODE, "spark.scheduler.mode: FAST", 2, "expected FIFO or FAIR"),
    (MODE, "spark.locality.wait: 1.5s", 2, "such as 1500ms"),
    (MODE, "spark.task.cpus: 3", 2, "no executor has the 3 cores"),
    (MODE, "spark.network.timeout: 5s", 2, "must be below the timeout"),
    (MODE, "spark:\n    task: {cpus: 1}", 2, "after its whole key"),
    ("cores: 2", "master: 'local[*]'", 7, "give the number"),
    ("cores: 2", "master: local[4]", 6, "remove `executors`"),
    ("", "spark: 2.4\n", 18, 'use the nearer of "3.5" and "4.3"'),
    # Values, and those that could be read two ways
    ("time: 1500ms", "time: 1,5s", 13, "'1,5s' is ambiguous"),
    ("time: 2s", "time: 1,5s", 9, "'1,5s' is ambiguous"),
    ("time: 2s, cache: true}", "time: 1,5  }", 9, "'1,5' is ambiguous"),
    ("time: 2s", "time: [1,5s, 2s]", 9, "'1,5s' is ambiguous"),
    ("time: 2s", "time: 1:30", 9, "'1:30' is ambiguous"),
    ("partitions: 3", "partitions: 1,000", 9, "'1,000' is ambiguous"),
    ("partitions: 2", "partitions: 1,000", 12, "'1,000' is ambiguous"),
    ("partitions: 2", "partitions: 1.000", 12, "'1.000' is ambiguous"),
    ("pool: etl", "partitions: 1", 15, "could be a count or one partition"),
    ("partitions: 2", "partitions: 2.5", 12, "expected a whole number"),
    ("partitions: 2", "partitions: -1", 12, "expected 0 or more"),
    ("time: 2s", "time: -2s", 9, "is negative"),
    ("time: 2s", "time: 1m30s", 9, "more than one unit"),
    ("time: 2s", "time: .nan", 9, "is not a time"),
    ("time: 2s", "time: 2MB", 9, "is not a time"),
    ("cache: true", "cache: maybe", 9, "expected true or false"),
    ("", "expect: {makespan: {min: 2s, max: 1s}}\n", 18, "swap them"),
    # Text
    ("  cores", "\tcores", 7, "spaces, not tabs"),
    ("  cores", "\xa0\xa0cores", 7, "U+00A0"),
    ("time: 1500ms", "time:\xa01500ms", 13, "no-break space"),
    ("time: 1500ms", "time: \u201c1500ms\u201d", 13, "quotation mark"),
    ("rdd: counts", "rdd\uff1acounts", 15, "fullwidth colon"),
    ("conf:", "```yaml\nconf:", 1, "remove the ``` lines"),
    ("cache: true}", "cache: true", 10, "from line 9"),
    ("time: 1500ms", "time: {{ slow }}", 13, "template"),
    ("time: 1500ms", "time: *slow", 13, "put &slow above it"),
    ("", "name: a\0\n", 18, "control character U+0000"),
    ("", "name: \ud800\n", 18, "UTF-8"),
    ("", 'name: "C:\\Users"\n', 18, "single quotes"),
    ("", "---\nname: another\n", 19, "a second YAML document"),
    ("", "name: !!python/object/apply:os.getcwd []\n", 18, "takes no tags"),
    ("rdds:\n  lines: {", "x-a: &a\n  tiem: 1s\nrdds:\n  lines: {<<: *a, ", 9, "did you mean 'time'?"),
]


def refusal(text):
    with pytest.raises(InputError) as raised:
        parse_scenario(text, "my.yaml")
    return str(raised.value)


@pytest.mark.parametrize(("old", "new", "line", "mend"), MISTAKES)
def test_a_mistake(old, new, line, mend):
    message = refusal(edited(old, new))
    assert message.startswith(f"my.yaml:{line}: ")
    assert mend in message


@pytest.mark.parametrize(("text", "cause"), [("", "is empty"), ("# to do", "is empty"), ("- a", "is not a scenario")])
def test_a_file_that_is_no_scenario(text, cause):
    assert refusal(text).startswith(f"my.yaml:1: this {cause}")


def test_another_encoding_is_named_and_not_guessed():
    assert refusal(edited("report", "café").encode("cp1252")).startswith("my.yaml:15: this is not UTF-8")


def test_names_that_look_alike_are_told_apart():
    message = refusal(CLEAN.replace("  lines:", "  caf\xe9:").replace("shuffle: lines", "shuffle: cafe\u0301"))
    assert r"looks like 'caf\xe9' but is spelt 'cafe\u0301'" in message


def test_mistakes_in_several_sections_are_told_together():
    lines = refusal(edited("cores: 2", "cores: two").replace("at: 30s", "at: soon")).splitlines()
    assert [line.split(": ")[:2] for line in lines] == [["my.yaml:7", "cluster.cores"], ["my.yaml:17", "faults[0].at"]]


def test_a_message_stays_short_and_plain_whatever_the_key():
    message = refusal(edited("cache: true", '"\\e[2J\\n' + "k" * 900 + '": 1'))
    assert message.isprintable()
    assert len(message) < 400
