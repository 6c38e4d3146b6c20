# At 1s stage 0 has nowhere to run, so the idle executor is decommissioned. Stage 1 stops waiting for it in that round.
format: 1
conf:
  spark.scheduler.mode: FAIR
  spark.scheduler.revive.interval: 2s
  spark.scheduler.barrier.maxConcurrentTasksCheck.interval: 15s
  spark.scheduler.barrier.maxConcurrentTasksCheck.maxFailures: '1'
  spark.decommission.enabled: 'true'
  spark.storage.decommission.enabled: 'true'
  spark.executor.heartbeatInterval: 2s
  spark.network.timeout: 6s
  spark.network.timeoutInterval: 3s
  spark.executor.cores: '1'
  spark.speculation: 'true'
  spark.speculation.quantile: '0.1'
  spark.speculation.multiplier: '1.5'
  spark.speculation.interval: 250ms
  spark.executor.decommission.killInterval: 1s
  spark.excludeOnFailure.enabled: 'true'
  spark.excludeOnFailure.timeout: 20s
  spark.scheduler.excludeOnFailure.unschedulableTaskSetTimeout: 2s
  spark.excludeOnFailure.application.maxFailedExecutorsPerNode: '1'
  spark.excludeOnFailure.killExcludedExecutors.decommission: 'true'
pools:
  default: {}
  b: {mode: FAIR}
cluster:
  cores: 1
  executors:
  - {id: '1', host: h0}
  - {id: '2', host: h1}
rdds:
  a: {partitions: 3, time: [900ms, 200ms, 1s], locations: [executor_h0_1, hdfs_cache_h1, h0], output: 1000}
  b: {partitions: 6, union: [a, a], time: 1s}
  c: {partitions: 2, shuffle: [b, a], time: [2.5s, 500ms], skew: [9.0, 0.0]}
  d: {partitions: 5, union: [c, a], time: 1s}
jobs:
- {name: job0, rdd: d, pool: c, group: h, tags: [t, u], commit: true, commit_time: 3s}
faults:
- {fail_task: all, after: 0s}
- {fail_fetch: all, partition: [2], runs: [2], after: 3.3s}
- {decommission_executor: '1', at: 0s}
