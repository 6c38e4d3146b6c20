# Task p reaches the barrier after 500 + 400p ms, looks once a second whether all have, and works 500ms more.
cluster:
  master: standalone
  cores: 2
  executors: [{id: 0}, {id: 1}]
  latency: 15ms
rdds:
  warm: {partitions: 4, time: 300ms, output: 1KB}
  warmer: {shuffle: warm, time: 100ms}
  busy: {partitions: 2, time: [2s, 3s]}
  maps: {partitions: 4, time: [3s, 2.4s, 2.8s, 3.2s], barrier: true, output: 1KB}
  reducers: {shuffle: maps, time: 500ms}
jobs:
  - {name: warmup, rdd: warmer}
  - {rdd: busy, after: warmup}
  - {rdd: reducers, after: warmup, delay: 500ms}
