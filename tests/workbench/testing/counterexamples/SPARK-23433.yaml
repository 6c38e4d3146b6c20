format: 1
name: SPARK-23433
description: 'Breaks finished-tasks-stay-finished without the guard: the live task set learns what a zombie finished.'
check: true
cluster:
  executors: 2
rdds:
  a: {partitions: 1}
  b: {partitions: 2, shuffle: a}
jobs:
- {rdd: b, commit: true, commit_time: 1s}
faults:
- {fail_fetch: b, partition: [0]}
