format: 1
name: SPARK-45182
description: 'Breaks one-version-of-each-output without the guard: successes from before a rollback are ignored.'
check: true
cluster: {}
rdds:
  a: {partitions: 2, indeterminate: true}
  c: {shuffle: a}
jobs:
- {rdd: c}
faults:
- {fail_fetch: c, partition: [0]}
