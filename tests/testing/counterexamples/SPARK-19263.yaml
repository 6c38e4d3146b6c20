format: 1
name: SPARK-19263
description: 'Breaks one-live-task-set without the guard: a new task set makes the stage''s older ones zombies.'
seed: 1
check: true
cluster:
  executors: 2
rdds:
  a: {partitions: 1}
  b: {partitions: 2, shuffle: a, time: [500ms, 2s]}
  c: {shuffle: b}
jobs:
- {rdd: c}
faults:
- {fail_fetch: b, partition: [0]}
