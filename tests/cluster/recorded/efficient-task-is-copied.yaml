description: A skewed task that reads at twice its peer's rate is copied at the plain threshold.
conf: {spark.speculation: true, spark.speculation.quantile: 0.5, spark.executor.heartbeatInterval: 1s}
cluster: {master: standalone, executors: 2, cores: 1}
rdds:
  a: {partitions: 2, time: [3s, 22s], records: [3000, 44000]}
jobs: [{rdd: a}]
