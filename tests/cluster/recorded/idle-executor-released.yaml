description: Standalone reports an executor that the driver has released, and the job's last task keeps the other.
conf:
  spark.dynamicAllocation.enabled: true
  spark.dynamicAllocation.initialExecutors: 2
  spark.dynamicAllocation.minExecutors: 1
  spark.dynamicAllocation.executorIdleTimeout: 6s
  spark.executor.cores: 1
cluster: {master: standalone, executors: 2}
rdds:
  a: {partitions: 2, time: [6s, 22s], locations: [host-1, host-2]}
jobs: [{rdd: a, at: 2s}]
