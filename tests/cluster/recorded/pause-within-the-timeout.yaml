description: An executor that is out of reach for less than the timeout is kept, and its task's end comes late.
conf: {spark.executor.heartbeatInterval: 1s, spark.network.timeout: 20s, spark.network.timeoutInterval: 1s}
cluster: {master: standalone, executors: 1, cores: 1}
rdds:
  a: {partitions: 2, time: 4s}
jobs: [{rdd: a}]
faults: [{delay: network, executor: "1", at: 2s, by: 9s}]
