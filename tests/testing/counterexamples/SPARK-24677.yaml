format: 1
name: SPARK-24677
description: 'Breaks actors-do-not-raise without the guard: speculation counts durations, and not finished tasks.'
check: true
conf:
  spark.speculation: 'true'
cluster:
  executors: 2
rdds:
  a: {partitions: 1}
  b: {partitions: 2, shuffle: a, time: [2s, 1s]}
jobs:
- {rdd: b}
faults:
- {fail_fetch: b, partition: [1]}
