description: Output written after the notice moves in the next round, and is not computed again.
conf:
  spark.decommission.enabled: true
  spark.storage.decommission.enabled: true
  spark.storage.decommission.replicationReattemptInterval: 8s
cluster: {master: standalone, executors: 2, cores: 1, latency: 5ms}
rdds:
  m: {partitions: 3, time: [5s, 24s, 2s], locations: [host-1, host-2, host-2]}
  r: {shuffle: m, partitions: 1, time: 1s}
jobs: [{rdd: r}]
faults: [{decommission_executor: "1", at: 1s}]
