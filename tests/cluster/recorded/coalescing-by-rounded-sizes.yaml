description: Four partitions would fit the advisory size, but not by the rounded sizes that map tasks report.
conf:
  spark.sql.adaptive.enabled: true
  spark.sql.adaptive.advisoryPartitionSizeInBytes: 4300k
  spark.sql.adaptive.coalescePartitions.parallelismFirst: false
cluster: {master: standalone, executors: 1, cores: 3}
rdds:
  m: {partitions: 2, time: 2s, output: 4160000}
  r: {shuffle: m, partitions: 8, time: 2s}
jobs: [{rdd: r}]
