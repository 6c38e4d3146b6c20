name: one-executor
description: Why do all tasks land on one executor?

# The input is all on host-1, and each job is over before its 3s locality wait is, so the other three
# executors are turned down every time. Each new stage starts the wait afresh.
# With --conf spark.locality.wait=0 all four work, and the five jobs take 5s instead of 14s.

cluster:
  executors: 4
  cores: 4

rdds:
  batch: {partitions: 28, time: 400ms, locations: host-1, remote_read: 100ms}

jobs:
  - {name: scan, rdd: batch, repeat: 5}

expect:
  executors_used: 1
  locality: {NODE_LOCAL: 140}
  makespan: 14s
