description: A frozen executor is removed when its heartbeats have been missing for too long.
conf: {spark.executor.heartbeatInterval: 1s, spark.network.timeout: 12s, spark.network.timeoutInterval: 1s}
cluster: {master: standalone, executors: 2, cores: 1}
rdds:
  a: {partitions: 2, time: 6s}
jobs: [{rdd: a}]
faults: [{silence_executor: "1", at: 3s}]
