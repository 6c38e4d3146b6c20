# The same with adaptive execution. It has no warm-up, as the setting would adapt that RDD job too.
conf:
  spark.sql.adaptive.enabled: true
cluster:
  master: standalone
  cores: 2
  executors: [{id: 0}, {id: 1}]
  latency: 15ms
rdds:
  maps: {partitions: 3, time: 700ms, output: 1KB}
  reducers: {shuffle: maps, partitions: 3, time: 100ms}
jobs:
  - {rdd: reducers}
