name: idle-executors
description: Why are idle executors not released?

# With no shuffle service, an executor that holds map output is kept in case a later job reads it, and
# by default that has no time limit. All four sit through the ten-minute pause.
# With --conf spark.dynamicAllocation.shuffleTracking.timeout=60s they go, for an eighth of the core time.

conf:
  spark.dynamicAllocation.enabled: true
  spark.dynamicAllocation.initialExecutors: 4

cluster: {executors: 4, cores: 2, on_demand: {startup: 5s}}

rdds:
  events: {partitions: 8, time: 10s}
  sessions: {shuffle: events, partitions: 8, time: 5s}
  sample: {partitions: 1, time: 1s}

jobs:
  - {name: save, rdd: sessions}
  - {name: peek, rdd: sample, after: save, delay: 10min}

expect:
  executors_removed: 0
  makespan: 616s
