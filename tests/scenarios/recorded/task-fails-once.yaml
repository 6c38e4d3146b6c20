# Partition 2 throws on its first attempt.
cluster:
  master: standalone
  cores: 2
  executors: [{id: 0}, {id: 1}]
  latency: 15ms
rdds:
  warm: {partitions: 4, time: 300ms, output: 1KB}
  warmer: {shuffle: warm, time: 100ms}
  maps: {partitions: 8, time: 1000ms, output: 1KB}
  reducers: {shuffle: maps, partitions: 4, time: 500ms}
jobs:
  - {name: warmup, rdd: warmer}
  - {rdd: reducers, after: warmup}
faults:
  - {fail_task: maps, partition: 2, after: 500ms}
