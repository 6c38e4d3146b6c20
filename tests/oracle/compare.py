"""The long comparison with real Spark.

python -m tests.oracle.compare [--spark 3.5] [COUNT [FIRST_SEED] | SCENARIO.yaml ...]
"""

import argparse
import re
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from itertools import count, islice
from operator import attrgetter
from pathlib import Path

from sparksim.policies.versions import RULES
from sparksim.scenario import dump_scenario, load_scenario
from tests.oracle.generate import generate
from tests.oracle.script import NotComparable, record
from tests.oracle.spark import Harness
from tests.oracle.transcript import first_difference

_SITUATIONS = {
    "a launch away from its data": (" RACK_LOCAL ", " ANY "),
    "a speculative copy": ("speculative=true",),
    "a task failure": (" ExceptionFailure ",),
    "a fetch failure": (" FetchFailed ",),
    "a task lost with its executor": (" ExecutorLostFailure ",),
    "a resubmitted task": (" Resubmitted ",),
    "a second stage attempt": (".1 tasks=",),
    "a failed job": (" failed\n",),
    "a cancelled job": (" cancelled\n",),
    "an exclusion": ("Excluded",),
    "a denied commit": (" TaskCommitDenied ",),
    "a decommissioned executor": (" decommission ",),
    "dynamic allocation": ("manager target",),
}


# Where Spark's own handler throws and the model, on purpose, does not. See docs/fidelity.md.
_KNOWN_THROWS = {
    "Spark throws on a partly placed barrier stage": "SparkException: Fail resource offers for barrier stage",
    "Spark throws on a map-stage job": r"key not found: \d+ at \S+\.handleMapStageSubmitted",
    "Spark throws on cancelling a stage": r"key not found: \d+ at \S+\.handleJobCancellation\S+ < \S+StageC",
}


def before_a_known_throw(ours, sparks):
    """Both transcripts up to the instant of such a throw, and its name. With none, or another first, they are whole."""
    crash = next((line for line in sparks if line.split()[1] == "crash"), "")
    for name, pattern in _KNOWN_THROWS.items():
        if re.search(pattern, crash):
            end = int(crash.split()[0])
            return *([line for line in side if int(line.split()[0]) < end] for side in (ours, sparks)), name
    return ours, sparks, None


def situations(scenario, recording):
    """What a comparison reached, so that agreeing means something."""
    text = "\n".join(recording.transcript) + "\n"
    reached = {name for name, marks in _SITUATIONS.items() if any(mark in text for mark in marks)}
    jobs, barriers = recording.result.jobs, {name for name, rdd in scenario.rdds.items() if rdd.barrier}
    found = {
        "FAIR among several jobs": scenario.conf.get("spark.scheduler.mode") == "FAIR" and len(jobs) > 1,
        "a barrier stage": any(stage.rdd in barriers for stage in recording.result.stages),
        "a stage shared by jobs": any(n > 1 for n in Counter(stage for job in jobs for stage in job.stages).values()),
        "a stage with a resource profile": bool(recording.result.stage_cpus),
        "executors for a profile": any(
            "manager target" in line and "profile=0" not in line for line in recording.transcript
        ),
        "tasks that take GPUs": "spark.task.resource.gpu.amount" in scenario.conf,
        "a loss under reliable storage": "spark.shuffle.sort.io.plugin.class" in scenario.conf
        and any(executor.removed is not None for executor in recording.result.executors),
        "an executor out of memory": any(each.reason == "out of memory" for each in recording.result.executors),
        "a skipped stage": any(job.skipped_stages for job in jobs),
    }
    return reached | {name for name, present in found.items() if present}


def comparable(seeds, passed_over, version="4.3"):
    """Yields each seed with its scenario and our recording of it, and counts those that cannot be compared."""
    for seed in seeds:
        scenario = generate(seed, version)
        try:
            yield seed, scenario, record(scenario)
        except NotComparable as reason:
            passed_over[str(reason)] += 1


def notices_change(spark, cases):
    """Whether Spark disagrees on any of these, now that the model has been altered since they were recorded."""
    for _, scenario, before in cases:
        with suppress(NotComparable):
            now = record(scenario)
            if now.transcript != before.transcript and first_difference(now.transcript, spark(now.script)):
                return True
    return False


def main(options):
    parser = argparse.ArgumentParser(usage=__doc__.splitlines()[-1])
    parser.add_argument("--spark", choices=RULES, help="by default that of the first file, or 4.3")
    parser.add_argument("what", nargs="*")
    version, arguments = attrgetter("spark", "what")(parser.parse_args(options))
    passed_over, reached, totals = Counter(), Counter(), Counter()
    if arguments and arguments[0].endswith(".yaml"):
        version = version or load_scenario(arguments[0]).spark
        scenarios = {path: load_scenario(path).replace(spark=version) for path in arguments}
        cases = ((path, scenario, record(scenario)) for path, scenario in scenarios.items())
    else:
        version = version or "4.3"
        wanted, first = [*map(int, arguments), *(10_000, 0)[len(arguments) :]]
        cases = islice(comparable(count(first), passed_over, version), wanted)
    with tempfile.TemporaryDirectory() as folder, Harness(Path(folder), version).running() as spark:
        for name, scenario, recording in cases:
            ours, sparks, throw = before_a_known_throw(recording.transcript, spark(recording.script))
            difference = first_difference(ours, sparks)
            reached.update([*situations(scenario, recording), *filter(None, [throw])])
            totals.update(scenarios=1, launches=len(recording.result.tasks), decisions=len(recording.transcript))
            totals.update(differences=difference is not None)
            if difference:
                print(f"{name} differs:\n{difference}\n{dump_scenario(scenario)}", flush=True)
    for heading, counts in (("compared", totals), ("reached", reached), ("passed over", passed_over)):
        print(f"{heading}:", *(f"  {number:9,}  {what}" for what, number in counts.items()), sep="\n")
    return 1 if totals["differences"] else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
