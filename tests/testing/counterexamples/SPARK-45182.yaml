format: 1
name: SPARK-45182
description: 'Breaks one-version-of-each-output without the guard: successes from before a rollback are ignored.'
check: true
cluster: {}
rdds:
  a: {partitions: 1, indeterminate: true}
  b: {partitions: 2, shuffle: a}
jobs:
- {rdd: b}
faults:
- {fail_fetch: b, partition: [0]}
