description: A crash counts against the task, and the master starts another executor.
cluster: {master: standalone, executors: 1, cores: 1, on_demand: {startup: 20s}}
rdds:
  a: {partitions: 1, time: 6s}
jobs: [{rdd: a}]
faults: [{kill_executor: "1", at: 2s}]
