# The keys that say how partitions and work answer to a what-if. None of them changes a plain run.
format: 1
cluster: {executors: [{id: 1}], cores: 4, recorded: true}
rdds:
  orders:
    partitions: 4
    time: 2s
    overhead: 100ms
    records: 1000
    output: 300MB
    cut: {by: files, files: 4, size: 400MB, splittable: false, cores: 4}
  customers: {partitions: 1, time: 1s, output: 1MB, cut: {by: blocks}}
  join:
    shuffle: [orders, customers]
    partitions: 4
    time: [3s, 3s, 1s, 1s]
    skew: [3, 3, 1, 1]
    records: [1500, 1500, 500, 500]
    keys: 20
    output: 1KB
    cut: {by: shuffle, adapted: true, join: left, pieces: {0: 2}, conf: {spark.sql.shuffle.partitions: 3}}
  totals: {shuffle: join, time: 1s, cut: {by: parents}}
jobs: [{rdd: totals}]
# Two waves for the five scan tasks, then the join's longest task, then the totals.
expect: {makespan: 7s}
