# Executor 1 halts 700ms into its second wave, and the driver notices 400ms later.
cluster:
  master: standalone
  cores: 2
  executors: [{id: 0}, {id: 1}, {id: 2}]
  latency: 15ms
  on_demand: {startup: 1s}
rdds:
  warm: {partitions: 6, time: 300ms, output: 1KB}
  warmer: {shuffle: warm, time: 100ms}
  maps: {partitions: 18, time: 1500ms, output: 1KB}
  reducers: {shuffle: maps, partitions: 6, time: 1000ms}
jobs:
  - {name: warmup, rdd: warmer}
  - {rdd: reducers, after: warmup}
faults:
  - {kill_executor: 1, at: 3.09s}
