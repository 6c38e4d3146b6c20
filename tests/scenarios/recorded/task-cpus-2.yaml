# Five cores make two slots.
conf:
  spark.task.cpus: 2
cluster:
  master: standalone
  cores: 5
  executors: [{id: 0}, {id: 1}]
  latency: 15ms
rdds:
  warm: {partitions: 4, time: 300ms, output: 1KB}
  warmer: {shuffle: warm, time: 100ms}
  maps: {partitions: 12, time: 1000ms, output: 1KB}
  reducers: {shuffle: maps, partitions: 6, time: 700ms}
jobs:
  - {name: warmup, rdd: warmer}
  - {rdd: reducers, after: warmup}
