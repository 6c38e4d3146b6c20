format: 1
name: SPARK-23243
description: 'Breaks one-version-of-each-output without the guard: a rerun of indeterminate output rolls back what
  read it.'
check: true
cluster: {}
rdds:
  b: {partitions: 1, indeterminate: true}
  d: {partitions: 2, shuffle: b}
jobs:
- {rdd: d}
faults:
- {fail_fetch: d, partition: [0]}
