name: pool-cannot-preempt
description: Why does my high-priority pool wait?

# Weights and minimum shares only decide who gets the next free core. Spark never takes one back, so
# the urgent job waits for a whole batch task, and 1s of work takes 60s.
# No setting helps. Cut the batch into shorter tasks: with 120 of 2s, the urgent job takes 2s.

conf:
  spark.scheduler.mode: FAIR
pools:
  urgent: {weight: 1000, min_share: 4}

cluster: {executors: 2, cores: 2}

rdds:
  history: {partitions: 4, time: 60s}
  today: {partitions: 4, time: 1s}

jobs:
  - {name: batch, rdd: history}
  - {name: alert, rdd: today, pool: urgent, at: 1s}

expect:
  outcomes: {Success: 8, TaskKilled: 0}
  makespan: 61s
