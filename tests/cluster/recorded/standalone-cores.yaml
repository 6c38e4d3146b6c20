description: Without spark.executor.cores, standalone assumes one slot to an executor, and asks for four.
conf: {spark.dynamicAllocation.enabled: true, spark.dynamicAllocation.executorIdleTimeout: 1h}
cluster: {master: standalone, cores: 4, on_demand: {startup: 25s, capacity: 1}}
rdds:
  r: {partitions: 4, time: 6s}
jobs: [{rdd: r}]
