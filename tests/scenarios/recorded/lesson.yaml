# Nine rides, summed by city. The times are Spark SQL's first-use cost.
cluster:
  master: standalone
  cores: 2
  executors: [{id: 0}, {id: 1}]
  latency: 15ms
rdds:
  warm: {partitions: 4, time: 300ms, output: 1KB}
  warmer: {shuffle: warm, time: 100ms}
  maps: {partitions: 3, time: 700ms, output: 1KB}
  reducers: {shuffle: maps, partitions: 3, time: 100ms}
jobs:
  - {name: warmup, rdd: warmer}
  - {rdd: reducers, after: warmup}
