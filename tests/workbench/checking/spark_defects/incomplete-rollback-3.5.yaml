name: incomplete-rollback-3.5
description: >-
  Spark 3.5 aborts a result stage over indeterminate input only if it has a result by the time that input reruns.
  A task that is still running then succeeds on the old output, and the rest read the new.
check: true
spark: '3.5'
cluster:
  cores: 2
rdds:
  a: {partitions: 1, indeterminate: true}
  b: {partitions: 2, shuffle: a}
jobs:
- {name: job, rdd: b}
faults:
- {fail_fetch: b, partition: 0}
expect:
  jobs: {job: succeeded}
