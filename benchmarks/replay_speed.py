"""Times `sparksim replay`, whole process, beside merely parsing the same log's JSON.

    python benchmarks/replay_speed.py [LOG]

With no log it writes two of its own, to show that memory follows the number of tasks and not the file's size.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from sparksim.eventlog.containers import open_log, read_lines

RUNS = 3
SCENARIO = """
cluster: {executors: 50, cores: 4}
rdds:
  map: {partitions: 10000, time: {lognormal: {median: 2s, sigma: 0.5}}}
  reduce: {shuffle: map, partitions: 10000, time: {lognormal: {median: 1s, sigma: 0.5}}}
jobs: [{rdd: reduce}]
"""


def sparksim(*arguments):
    """Wall seconds, CPU seconds and peak megabytes."""
    started = time.perf_counter()
    with subprocess.Popen([sys.executable, "-m", "sparksim", *arguments], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"sparksim {arguments[0]} failed")
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak


def parse_only(log):
    """The CPU seconds that the standard library takes to parse every line, and the megabytes in them."""
    started, size = time.process_time(), 0
    with open_log(str(log)) as parts:
        for part in parts:
            for _, line in read_lines(part):
                json.loads(line)
                size += len(line) + 1
    return time.process_time() - started, size / 1e6


def measure(log):
    wall, cpu, peak = map(median, zip(*(sparksim("replay", log) for _ in range(RUNS)), strict=True))
    parsing, size = parse_only(log)
    print(
        f"{log.name}, {size:,.0f} MB: {wall:.1f} s, {cpu:.1f} s of CPU "
        f"({cpu / parsing:.1f} times json.loads alone), {peak:.0f} MB at the peak"
    )


def main():
    if len(sys.argv) > 1:
        measure(Path(sys.argv[1]))
        return
    with tempfile.TemporaryDirectory() as folder:
        scenario, log = Path(folder, "scenario.yaml"), Path(folder, "20000-tasks")
        scenario.write_text(SCENARIO)
        sparksim("run", scenario, "--event-log", log)
        measure(log)
        plan = json.dumps({"Event": "SparkListenerSQLExecutionStart", "plan": "x" * 200_000}) + "\n"
        with log.open("a") as stream:
            stream.writelines([plan] * 1500)
        measure(log.rename(log.with_name("20000-tasks-and-sql-plans")))


if __name__ == "__main__":
    main()
