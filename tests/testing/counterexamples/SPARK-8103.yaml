format: 1
name: SPARK-8103
description: 'Breaks failed-by-own-task without the guard: a fetch failure from an old attempt is ignored.'
check: true
cluster:
  master: local[3,4]
rdds:
  a: {partitions: 1}
  b: {partitions: 2, shuffle: a}
jobs:
- {rdd: b}
faults:
- {fail_fetch: b, partition: [0]}
- {fail_fetch: b, partition: [1], after: 2s}
