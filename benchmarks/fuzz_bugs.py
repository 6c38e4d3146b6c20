"""How many examples the fuzzer needs to find each of Spark's historical bugs, once its guard is patched out.

Run it from the checkout: python benchmarks/fuzz_bugs.py. It fails unless each is found on four seeds in five.
"""

import argparse
import math
import statistics
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from sparksim.scenario import Scenario, dump_scenario
from sparksim.support import parallel
from sparksim.testing import fuzz
from sparksim.testing.search import Counterexample, shrunk
from sparksim.testing.trial import FuzzSubject
from tests.workbench.testing.bugs import BUGS
from tests.workbench.testing.support import HERE

BUDGET = 5000
SEEDS = range(5)


def search(item: tuple[int, int]) -> tuple[int, Counterexample] | None:
    bug = BUGS[item[0]]
    with bug.unguarded():
        report = fuzz(examples=BUDGET, seed=item[1], shrinking=False)
    found = report.counterexample
    # It counts only if the guard is what makes the difference.
    if found and found.violation.invariant == bug.breaks and FuzzSubject().run(found.scenario).violation is None:
        return report.examples, found
    return None


def smallest(number: int, found: list[Counterexample]) -> Scenario:
    bug = BUGS[number]
    with bug.unguarded():
        candidates = [shrunk(one).scenario for one in sorted(found, key=lambda one: len(one.scenario.faults))[:2]]
    best = min(candidates, key=lambda scenario: len(dump_scenario(scenario)))
    return best.replace(name=bug.ticket, description=f"Breaks {bug.breaks} without the guard: {bug.guard}.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--save", action="store_true", help="rewrite tests/workbench/testing/counterexamples/")
    parser.add_argument("--workers", type=int, help="by default, all cores")
    arguments = parser.parse_args()
    items = [(number, seed) for number in range(len(BUGS)) for seed in SEEDS]
    results = {}
    for index, run in parallel.as_completed(search, items, workers=arguments.workers):
        number, seed = items[index]
        if isinstance(run, parallel.Failure):
            raise SystemExit(f"{BUGS[number].ticket}: {run.error}")
        results[number, seed] = run
        print(f"{BUGS[number].ticket}, seed {seed}: {run[0] if run else 'not found'}", file=sys.stderr)
    print(f"{'bug':12}  {'invariant':30}  found  median  examples by seed")
    missed = False
    for number, bug in enumerate(BUGS):
        runs = [results[number, seed] for seed in SEEDS]
        counts = [run[0] if run else math.inf for run in runs]
        found = [run[1] for run in runs if run]
        missed |= len(found) < 4
        print(
            f"{bug.ticket:12}  {bug.breaks:30}  {len(found)}/5    {statistics.median(counts):6}  {counts}", flush=True
        )
        if arguments.save and found:
            (HERE / "counterexamples" / f"{bug.ticket}.yaml").write_text(dump_scenario(smallest(number, found)))
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
