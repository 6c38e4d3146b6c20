format: 1
name: SPARK-32003
description: 'Breaks lost-outputs-are-forgotten without the guard: lost files have an epoch of their own.'
check: true
conf:
  spark.shuffle.service.enabled: 'true'
cluster:
  cores: 2
  executors:
  - {}
  - {joins: 1s}
rdds:
  a: {partitions: 2}
  c: {shuffle: a}
jobs:
- {rdd: c}
faults:
- {kill_host: host-1, at: 1s}
