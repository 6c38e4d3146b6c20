name: endless-commit-denial-3.5
description: >-
  In Spark 3.5 an older attempt's success finishes an indeterminate result stage, and the retry's task set is not
  told. Its copy is killed, retried, denied its commit and retried again, for ever, after the job has ended.
check: true
spark: '3.5'
cluster:
  cores: 3
rdds:
  a: {partitions: 1}
  b: {partitions: 2, shuffle: a, indeterminate: true}
jobs:
- {name: job, rdd: b, commit: true}
faults:
- {fail_fetch: b, partition: 0}
- {slow_task: b, partition: 1, time: 3s}
- {slow_task: b, partition: 1, runs: 2, time: 9s}
expect:
  jobs: {job: succeeded}
