# Executor 1 halts 700ms into its second reduce wave, and the driver notices 400ms later.
cluster:
  master: standalone
  cores: 2
  executors: [{id: 0}, {id: 1}, {id: 2}]
  latency: 15ms
  on_demand: {startup: 1.3s}
  fetch_failure_delay: 350ms
rdds:
  warm: {partitions: 6, time: 300ms, output: 1KB}
  warmer: {shuffle: warm, time: 100ms}
  maps: {partitions: 12, time: 1000ms, output: 1KB}
  reducers: {shuffle: maps, partitions: 18, time: 1500ms}
jobs:
  - {name: warmup, rdd: warmer}
  - {rdd: reducers, after: warmup}
faults:
  - {kill_executor: 1, at: 5.15s}
