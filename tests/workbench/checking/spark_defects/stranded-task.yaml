name: stranded-task
description: >-
  In a retried map stage the older attempt's straggler finishes a partition, the retry's own copy of it fails, and
  that copy's executor is lost. Spark resubmits the failed copy as if it had output, counts minus one copies, and
  never launches the task again.
check: true
cluster:
  executors: 2
  cores: 2
rdds:
  a: {partitions: 1, locations: host-1}
  b: {partitions: 2, shuffle: a, locations: [host-1, host-2]}
  c: {partitions: 1, shuffle: b}
jobs:
- {name: job, rdd: c}
faults:
- {fail_fetch: b, partition: 0}
- {slow_task: b, partition: 1, time: 3s}
- {slow_task: b, partition: 0, runs: 2, time: 5s}
- {fail_task: b, partition: 1, runs: 2, after: 2s}
- {kill_executor: '2', at: 5s}
expect:
  jobs: {job: stuck}
