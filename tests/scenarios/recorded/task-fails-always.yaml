# Partition 2 always throws.
cluster:
  master: standalone
  cores: 2
  executors: [{id: 0}, {id: 1}]
  latency: 15ms
rdds:
  warm: {partitions: 4, time: 300ms, output: 1KB}
  warmer: {shuffle: warm, time: 100ms}
  maps: {partitions: 12, time: 1300ms, output: 1KB}
  reducers: {shuffle: maps, partitions: 4, time: 500ms}
jobs:
  - {name: warmup, rdd: warmer}
  - {rdd: reducers, after: warmup}
faults:
  - {fail_task: maps, partition: 2, runs: all, after: 400ms}
