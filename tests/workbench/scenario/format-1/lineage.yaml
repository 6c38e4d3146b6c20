format: 1
name: Lineage
description: Every key of an RDD.
spark: "4.3"
seed: 7
check: true
stage_order: file
conf: {spark.locality.wait: 0s}
cluster: {executors: 1, cores: 4}
rdds:
  # The second partition is away from its data: 2s + 0.5s.
  a: {partitions: 2, time: [1s, 2s], locations: [host-1, [far-1, far-2]], remote_read: 500ms, records: [10, 20]}
  b: {partitions: 2, cache: true}
  # Planned by 0.25s and set up by 0.5s, so its longest task ends at 3s.
  both: {union: [a, b], output: 1MB, shared_output: true, planning: 250ms, setup: 250ms, indeterminate: true, checksum: true}
  left: {shuffle: both, partitions: 2, skew: [1, 3], order_sensitive: true}
  right: {shuffle: both, partitions: 2, barrier: true}
  saved: {narrow: right, checkpointed: true, time: 2s}
jobs:
  - {name: first, rdd: left}  # 3s + 1s
  - {name: second, rdd: right, after: first, delay: 1s}  # from 5s to 6s, on the shuffle that `first` wrote
  - {name: third, rdd: saved, partitions: [0], after: [first, second], repeat: 2}  # 2s twice, with no parent
expect:
  jobs: {first: succeeded, second: succeeded, third: succeeded}
  makespan: 10s
  stage_attempts: ["0.0:4", "1.0:2", "3.0:2", "4.0:1", "5.0:1"]
  skipped_stages: 1
  tasks: 10
  speculative: 0
  outcomes: {Success: 10, FetchFailed: 0}
  locality: {ANY: 1}
  executors_used: 1
  executors_removed: 0
