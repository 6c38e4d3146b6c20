name: fair-still-queues
description: Why does my job still queue under FAIR?

# FAIR shares cores between pools. Inside a pool the order is the pool's own mode, and that is FIFO
# unless it says otherwise. Both jobs are in one pool, so 1s of work takes 30s.
# Give the pool `mode: FAIR`, or the query a pool of its own, and it takes 2s.

conf:
  spark.scheduler.mode: FAIR
pools:
  team: {weight: 2}

cluster: {executors: 2, cores: 2}

rdds:
  history: {partitions: 60, time: 2s}
  today: {partitions: 2, time: 1s}

jobs:
  - {name: backfill, rdd: history, pool: team}
  - {name: query, rdd: today, pool: team, at: 1s}

expect:
  jobs: {backfill: succeeded, query: succeeded}
  makespan: 31s
