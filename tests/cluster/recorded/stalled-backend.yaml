description: While the backend's queue is stalled, a finished task's core is not offered again.
cluster: {master: standalone, executors: 1, cores: 1}
rdds:
  a: {partitions: 2, time: 4s}
jobs: [{rdd: a}]
faults: [{delay: backend, at: 2s, by: 10s}]
