description: Adaptive execution merges eight uneven partitions into several.
conf:
  spark.sql.adaptive.enabled: true
  spark.sql.adaptive.advisoryPartitionSizeInBytes: 5m
cluster: {master: standalone, executors: 1, cores: 2}
rdds:
  m: {partitions: 2, time: 2s, output: 8MB}
  r: {shuffle: m, partitions: 8, time: 2s, skew: [2, 2, 6, 1, 1, 1, 2.5, 0.5]}
jobs: [{rdd: r}]
