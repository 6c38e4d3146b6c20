description: A reader that kept the old locations starts a task after the executor has moved its output and left.
conf:
  spark.decommission.enabled: true
  spark.storage.decommission.enabled: true
  spark.storage.decommission.replicationReattemptInterval: 5s
cluster: {master: standalone, executors: 2, cores: 1}
rdds:
  m: {partitions: 2, time: 2s}
  r: {shuffle: m, partitions: 3, time: [6s, 18s, 3s], locations: [host-1, host-2, host-2]}
jobs: [{rdd: r}]
faults: [{decommission_executor: "1", at: 5s}]
