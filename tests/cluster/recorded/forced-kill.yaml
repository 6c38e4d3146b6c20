description: An executor that is still busy at the deadline is killed, and that is not held against its task.
conf: {spark.decommission.enabled: true, spark.executor.decommission.forceKillTimeout: 4s, spark.task.maxFailures: 1}
cluster: {master: standalone, executors: 2, cores: 1}
rdds:
  a: {partitions: 2, time: [2s, 1s], locations: [host-1, host-2]}
jobs: [{rdd: a}]
faults: [{slow_task: a, partition: 0, time: 60s}, {decommission_executor: "1", at: 2s}]
