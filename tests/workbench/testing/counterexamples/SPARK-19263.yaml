format: 1
name: SPARK-19263
description: 'Breaks one-live-task-set without the guard: a new task set makes the stage''s older ones zombies.'
check: true
cluster:
  master: local[3,4]
rdds:
  a: {partitions: 1}
  b: {partitions: 2, shuffle: a, time: [3s, 1s]}
  c: {shuffle: b}
jobs:
- {rdd: c}
faults:
- {fail_fetch: b, partition: [0]}
- {fail_fetch: b, partition: [0], runs: [2]}
- {fail_fetch: b, partition: [1], runs: [3]}
