format: 1
name: SPARK-32003
description: 'Breaks lost-outputs-are-forgotten without the guard: lost files have an epoch of their own.'
check: true
conf:
  spark.shuffle.service.enabled: 'true'
cluster:
  on_demand: {}
rdds:
  b: {partitions: 2}
  c: {shuffle: b}
jobs:
- {rdd: c}
faults:
- {kill_host: host-1, at: 2s}
