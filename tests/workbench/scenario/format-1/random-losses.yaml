format: 1
description: The only executor is pre-empted at 25s, and its replacement comes 5s later to do the third task again.
stops_after: 1min
cluster: {executors: 1, cores: 1, on_demand: {startup: 5s}}
rdds:
  work: {partitions: 3, time: 10s}
jobs: [{rdd: work}]
faults:
  - {preempt_executor: any, every: 25s}
  - {kill_host: any, at: 1h, every: {exponential: {mean: 10min}}}
expect: {makespan: 40s, executors_removed: 1}
