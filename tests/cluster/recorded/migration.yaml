description: The executor stays up to serve its output, moves it in the second round, and leaves after the third.
conf: {spark.decommission.enabled: true, spark.storage.decommission.enabled: true}
cluster: {master: standalone, executors: 2, cores: 1}
rdds:
  m: {partitions: 2, time: 5s}
  r: {shuffle: m, partitions: 8, time: 5s}
jobs: [{rdd: r}]
faults: [{decommission_executor: "1", at: 2s}]
