description: Both executors of a host get notice together, and neither moves its output to the other.
conf:
  spark.decommission.enabled: true
  spark.storage.decommission.enabled: true
  spark.storage.decommission.replicationReattemptInterval: 6s
cluster: {master: standalone, cores: 1, executors: [{count: 2, host: old}, {}]}
rdds:
  m: {partitions: 3, time: [5s, 5s, 20s], locations: [old, old, host-3]}
  r: {shuffle: m, partitions: 1, time: 1s}
jobs: [{rdd: r}]
faults: [{decommission_host: old, at: 2s}]
