description: The executor leaves once it is idle, and its map output is computed again.
conf: {spark.decommission.enabled: true}
cluster: {master: standalone, executors: 2, cores: 1}
rdds:
  m: {partitions: 2, time: [5s, 11s], locations: [host-1, host-2]}
  r: {shuffle: m, partitions: 1, time: 1s}
jobs: [{rdd: r}]
faults: [{decommission_executor: "1", at: 2s}]
