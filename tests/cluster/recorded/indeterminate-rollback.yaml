description: A fetch of indeterminate output fails after one result is in, and the job with it.
conf: {spark.scheduler.mode: FAIR}
pools: {etl: {weight: 2}}
cluster: {master: standalone, executors: 1, cores: 1}
rdds:
  m: {partitions: 2, time: 2s, indeterminate: true}
  r: {shuffle: m, partitions: 2, time: 2s}
jobs: [{rdd: r, pool: etl}]
faults: [{fail_fetch: r, partition: 1, after: 2s}]
