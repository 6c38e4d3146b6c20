format: 1
name: SPARK-8103
description: 'Breaks failed-by-own-task without the guard: a fetch failure from an old attempt is ignored.'
check: true
cluster:
  executors: 2
rdds:
  a: {partitions: 1}
  b: {partitions: 2, shuffle: a}
jobs:
- {rdd: b}
- {rdd: b}
faults:
- {fail_fetch: b, partition: [0], runs: [2]}
- {fail_fetch: b, partition: [1], runs: [2], after: 2s}
