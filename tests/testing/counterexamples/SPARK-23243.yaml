format: 1
name: SPARK-23243
description: 'Breaks one-version-of-each-output without the guard: a rerun of indeterminate output rolls back what
  read it.'
check: true
cluster:
  executors: 2
rdds:
  a: {partitions: 1, indeterminate: true}
  c: {partitions: 2, shuffle: a}
jobs:
- {rdd: c}
faults:
- {kill_host: host-1, at: 1s}
