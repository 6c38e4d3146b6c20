format: 1
name: SPARK-23433
description: 'Breaks finished-tasks-stay-finished without the guard: the live task set learns what a zombie finished.'
check: true
cluster:
  executors: 2
rdds:
  a: {partitions: 1}
  b: {partitions: 4, shuffle: a}
  c: {shuffle: [a, b]}
jobs:
- {rdd: c}
- {rdd: b}
faults:
- {fail_fetch: b, partition: [2]}
- {slow_task: b, partition: [3], time: 8s}
- {slow_task: a, partition: [0], runs: [3], time: 3s}
