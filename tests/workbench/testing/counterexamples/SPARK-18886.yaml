format: 1
name: SPARK-18886
description: 'Breaks locality-wait-ends without the guard: a launch restarts the locality wait only if no slot was
  rejected.'
check: true
conf:
  spark.locality.wait: 1s
cluster:
  executors: 3
rdds:
  a: {partitions: 3, locations: host-3}
jobs:
- {rdd: a}
