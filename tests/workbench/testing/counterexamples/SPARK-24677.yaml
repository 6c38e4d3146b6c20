format: 1
name: SPARK-24677
description: 'Breaks actors-do-not-raise without the guard: speculation counts durations, and not finished tasks.'
check: true
conf:
  spark.speculation: 'true'
cluster:
  cores: 2
rdds:
  a: {partitions: 1, cache: true}
  b: {partitions: 2, shuffle: a}
jobs:
- {rdd: b}
faults:
- {fail_fetch: b, partition: [0]}
