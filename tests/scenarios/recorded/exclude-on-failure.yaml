# After the warm-up, every task on executor 1 throws.
conf:
  spark.excludeOnFailure.enabled: true
cluster:
  master: standalone
  cores: 2
  executors: [{id: 0}, {id: 1}, {id: 2}]
  latency: 15ms
rdds:
  warm: {partitions: 6, time: 300ms, output: 1KB}
  warmer: {shuffle: warm, time: 100ms}
  work: {partitions: 12, time: 1s}
jobs:
  - {name: warmup, rdd: warmer}
  - {rdd: work, after: warmup, repeat: 2}
faults:
  - {fail_task: work, executor: 1, runs: all, after: 300ms}
