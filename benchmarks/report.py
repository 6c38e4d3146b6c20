"""The size and opening time of large reports, and what explaining costs: python -m benchmarks.report"""

import gc
import tempfile
import time
from pathlib import Path

from sparksim import Simulation, explain
from sparksim.scenario import Scenario, build_scenario
from tests.workbench.report.browser import Visit, chromium

TIME = {"lognormal": {"median": 2, "sigma": 0.5}}


def chain(stages: int, tasks: int, executors: int, repeat: int = 1) -> Scenario:
    rdds = {f"step{i}": {"partitions": tasks, "time": TIME} for i in range(stages)}
    for i in range(1, stages):
        rdds[f"step{i}"]["shuffle"] = f"step{i - 1}"
    jobs = [{"rdd": f"step{stages - 1}", "repeat": repeat}]
    return build_scenario({"cluster": {"executors": executors, "cores": 4}, "rdds": rdds, "jobs": jobs})


SHAPES = {
    "10 stages of 10,000 tasks, 400 cores": chain(10, 10_000, 100),
    "1 stage of 100,000 tasks, 20,000 cores": chain(1, 100_000, 5000),
    "25,000 jobs of 4 tasks, 8 cores": chain(1, 4, 2, repeat=25_000),
}


def main() -> None:
    gc.set_threshold(200_000, 20, 100)  # as the command line does
    print("| Shape | Page | Opens in | Explaining and writing it, in plain runs |\n|---|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        path = Path(folder, "report.html")
        for name, scenario in SHAPES.items():
            start = time.process_time()
            Simulation(scenario).run()
            plain = time.process_time() - start
            path.write_text(explain(scenario, advice=False).to_html(), encoding="utf-8")
            ratio = (time.process_time() - start - plain) / plain
            openings = []
            for _ in range(3):
                visit = Visit(browser, path)
                openings.append(visit.page.evaluate("performance.now()") / 1000)
                visit.page.close()
                if visit.problems:
                    raise SystemExit(f"{name}: {visit.problems}")
            print(
                f"| {name} | {path.stat().st_size / 1e6:.1f} MB | {sorted(openings)[1]:.1f} s | {ratio:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
