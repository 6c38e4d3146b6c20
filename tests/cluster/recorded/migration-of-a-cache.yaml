description: Cached blocks move in the first round, so the executor leaves at once and the second job computes nothing.
conf:
  spark.decommission.enabled: true
  spark.storage.decommission.enabled: true
cluster: {master: standalone, executors: 2, cores: 1}
rdds:
  a: {partitions: 2, time: 5s, cache: true}
jobs: [{rdd: a}, {rdd: a, at: 20s}]
faults: [{decommission_executor: "1", at: 10s}]
