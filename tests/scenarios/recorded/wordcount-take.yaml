# take(12) is three jobs, each over more partitions.
cluster:
  master: standalone
  cores: 2
  executors: [{id: 0}, {id: 1}]
  latency: 15ms
rdds:
  warm: {partitions: 4, time: 300ms, output: 1KB}
  warmer: {shuffle: warm, time: 100ms}
  maps: {partitions: 4, time: 1000ms, output: 1KB}
  reducers: {shuffle: maps, partitions: 8, time: 500ms}
jobs:
  - {name: warmup, rdd: warmer}
  - {name: one, rdd: reducers, partitions: [0], after: warmup}
  - {name: four, rdd: reducers, partitions: [1, 2, 3, 4], after: one}
  - {name: two, rdd: reducers, partitions: [5, 6], after: four}
