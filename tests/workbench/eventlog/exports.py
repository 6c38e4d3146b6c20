"""Simulated runs, written as event logs."""

from sparksim.eventlog.writer import event_log
from sparksim.scenario import parse_scenario
from sparksim.simulation import Simulation

EVENTFUL = parse_scenario("""
name: eventful
conf: {spark.speculation: true, spark.scheduler.mode: FAIR}
pools: {etl: {weight: 2}}
cluster: {executors: 4, cores: 2}
rdds:
  lines: {partitions: 12, time: 1s, output: 1MB, records: 100, cache: true}
  counts: {shuffle: lines, partitions: 12, time: 1s}
  broken: {shuffle: lines, partitions: 2, time: 1s}
  endless: {partitions: 2, time: 1h}
jobs:
  - {name: first, rdd: counts, pool: etl}
  - {name: again, rdd: counts, after: first}
  - {name: doomed, rdd: broken, after: again}
  - {name: dropped, rdd: endless, after: doomed, cancel_after: 1s}
faults:
  - {fail_task: lines, partition: 1, after: 500ms}
  - {slow_task: lines, partition: 2, time: 30s}
  - {kill_executor: "2", at: 1500ms}
  - {kill_executor: "3", at: 4500ms}
  - {fail_task: broken, partition: 0, runs: all, after: 100ms}
""")


def export(scenario, path):
    simulation = Simulation(scenario)
    with event_log(simulation, path):
        return simulation.run()
