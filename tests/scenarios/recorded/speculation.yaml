# The first attempt of partition 7 would take 20s.
conf:
  spark.speculation: true
cluster:
  master: standalone
  cores: 2
  executors: [{id: 0}, {id: 1}, {id: 2}]
  latency: 15ms
rdds:
  warm: {partitions: 6, time: 300ms, output: 1KB}
  warmer: {shuffle: warm, time: 100ms}
  maps: {partitions: 12, time: 1000ms, output: 1KB}
  reducers: {shuffle: maps, partitions: 6, time: 500ms}
jobs:
  - {name: warmup, rdd: warmer}
  - {rdd: reducers, after: warmup}
faults:
  - {slow_task: maps, partition: 7, time: 20s}
