"""The engine's speed and scale, beside a baseline measured in the same run.

Usage: python benchmarks/engine.py [REPEATS]    Every figure is a median of CPU times. It takes about five minutes.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple

import workloads

from sparksim.scenario import build_scenario
from sparksim.simulation import Simulation

REPEATS = int(sys.argv[1]) if sys.argv[1:] else 3
COMMAND = "-m", "sparksim", "run"
LIBRARY = "-c", "import sys, sparksim; sparksim.run(sys.argv[1])"


class Usage(NamedTuple):
    cpu: float
    wall: float
    megabytes: float


def command(scenario: workloads.Data | str, program: tuple[str, ...] = COMMAND) -> Usage:
    """One whole process, from reading the file to its exit."""
    with tempfile.TemporaryDirectory() as folder:
        if not isinstance(scenario, str):
            path = Path(folder, "scenario.yaml")
            path.write_text(json.dumps(scenario))
            scenario = str(path)
        # An installed package has its bytecode, whatever this shell says about writing it.
        environment = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
        started = time.perf_counter()
        arguments = [sys.executable, *program, scenario]
        process = subprocess.Popen(arguments, stdout=subprocess.DEVNULL, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"{arguments} failed")
    kilobytes = usage.ru_maxrss / (1024 if sys.platform == "darwin" else 1)
    return Usage(usage.ru_utime + usage.ru_stime, time.perf_counter() - started, kilobytes / 1024)


def in_process(scenario: workloads.Data) -> float:
    """CPU seconds to check, build and run, with no start-up to flatter a ratio."""
    started = time.process_time()
    result = Simulation(build_scenario(scenario)).run()
    assert all(job.status == "succeeded" for job in result.jobs)
    return time.process_time() - started


def baseline() -> float:
    return float(subprocess.check_output([sys.executable, Path(__file__).with_name("simpy_baseline.py")]))


def report(work: str, figure: str, target: str) -> None:
    print(f"{work:58} {figure:36} {target}", flush=True)


def throughput() -> None:
    small, large = workloads.two_stages(100_000, 100), workloads.two_stages(400_000, 1000)
    eventful = workloads.eventful(400_000, 1000)
    cases = {
        "100,000 tasks, 100 executors": (100_000, small, COMMAND, ""),
        "400,000 tasks, 1,000 executors": (400_000, large, COMMAND, "1.0"),
        "  through sparksim.run": (400_000, large, LIBRARY, "within 10% of the command"),
        "  with locality, speculation, FAIR and failures": (400_000, eventful, COMMAND, "0.7"),
    }
    rates: dict[str, list[float]] = {name: [] for name in ("baseline", *cases)}
    for _ in range(REPEATS):  # in turn, so that a slow spell of the machine falls on all alike
        for name, (tasks, scenario, program, _) in cases.items():
            rates["baseline"].append(baseline())
            rates[name].append(tasks / command(scenario, program).cpu)
    reference = median(rates["baseline"])
    report("SimPy baseline, with no scheduling logic", f"{reference:,.0f} tasks/s", "")
    for name, (*_, target) in cases.items():
        rate = median(rates[name])
        report(name, f"{rate:,.0f} tasks/s, {rate / reference:.2f} of the baseline", target)


def scaling() -> None:
    cases: dict[str, Callable[[int], workloads.Data]] = {
        "tasks and executors (from 40,000 on 100)": lambda n: workloads.two_stages(40_000 * n, 100 * n),
        "jobs, one after another (from 300)": lambda n: workloads.many_jobs(300 * n, at_once=False),
        "jobs, all at once (from 300)": lambda n: workloads.many_jobs(300 * n, at_once=True),
        "depth of lineage (from 300 stages to 3,000)": lambda n: workloads.chain(300 * n),
    }
    for name, scenario in cases.items():
        ratio = median(in_process(scenario(10)) / in_process(scenario(1)) for _ in range(REPEATS))
        report(f"Ten times the {name}", f"{ratio:.1f} times the time", "at most 12")


def extremes() -> None:
    million = [command(workloads.two_stages(1_000_000, 1000)) for _ in range(REPEATS)]
    figure = f"{median(usage.megabytes for usage in million):,.0f} MB, {median(usage.cpu for usage in million):.0f} s"
    report("1,000,000 tasks", figure, "under 1 GB")
    month = median(in_process(workloads.idle("30d")) for _ in range(REPEATS))
    report("An idle month on 200 executors, whole run", f"{month:.2f} s", "under 1 s")
    rides = median(command("rides").wall for _ in range(3 * REPEATS))
    report("sparksim run rides, whole process, wall time", f"{rides:.2f} s", "under 0.7 s")


if __name__ == "__main__":
    command("rides")  # writes the bytecode
    extremes()  # first, as a child's peak memory starts from this process's
    throughput()
    scaling()
