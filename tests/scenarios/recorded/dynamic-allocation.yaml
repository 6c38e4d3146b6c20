# Work, a pause, and work with a shuffle. An executor took about 3s to register.
conf:
  spark.dynamicAllocation.enabled: true
  spark.dynamicAllocation.minExecutors: 1
  spark.dynamicAllocation.maxExecutors: 4
  spark.dynamicAllocation.executorIdleTimeout: 2s
  spark.dynamicAllocation.shuffleTracking.timeout: 5s
cluster:
  master: standalone
  cores: 2
  executors: [{id: 0}]
  latency: 15ms
  on_demand: {startup: 3s}
rdds:
  warm: {partitions: 2, time: 300ms, output: 1KB}
  warmer: {shuffle: warm, time: 100ms}
  first: {partitions: 24, time: 1500ms}
  maps: {partitions: 20, time: 1500ms, output: 1KB}
  reducers: {shuffle: maps, partitions: 4, time: 500ms}
jobs:
  - {name: warmup, rdd: warmer}
  - {rdd: first, after: warmup}
  - {rdd: reducers, after: first, delay: 4s}
