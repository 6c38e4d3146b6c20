format: 1
name: SPARK-24589
description: 'Breaks one-committer without the guard: commit state outlives a stage''s retry.'
check: true
cluster:
  executors: 2
rdds:
  b: {partitions: 1}
  d: {partitions: 2, shuffle: b}
jobs:
- {rdd: d, commit: true, commit_time: 1s}
faults:
- {fail_fetch: d, partition: [0]}
