description: With nobody to take its output, an executor gives migration up and leaves as soon as it is idle.
conf:
  spark.decommission.enabled: true
  spark.storage.decommission.enabled: true
cluster: {master: standalone, cores: 1, executors: [{}, {joins: 14s}]}
rdds:
  m: {partitions: 2, time: 5s}
  r: {shuffle: m, partitions: 1, time: 1s}
jobs: [{rdd: r}]
faults: [{decommission_executor: "1", at: 2s}]
