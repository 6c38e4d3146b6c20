description: Standalone reports the worker gone, so the output goes even with the service on, and the task is not blamed.
conf: {spark.shuffle.service.enabled: true, spark.task.maxFailures: 1}
cluster: {master: standalone, executors: 2, cores: 1}
rdds:
  m: {partitions: 3, time: [2s, 10s, 7s], locations: [host-1, host-2, host-1]}
  r: {shuffle: m, partitions: 1, time: 1s}
jobs: [{rdd: r}]
faults: [{kill_host: host-1, at: 5s}]
