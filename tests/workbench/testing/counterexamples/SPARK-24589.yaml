format: 1
name: SPARK-24589
description: 'Breaks one-committer without the guard: commit state outlives a stage''s retry.'
check: true
cluster:
  executors: 2
rdds:
  b: {partitions: 2}
  c: {shuffle: b}
jobs:
- {rdd: c, commit: true, commit_time: 1s}
faults:
- {fail_fetch: c, partition: [0]}
