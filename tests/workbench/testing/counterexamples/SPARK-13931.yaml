format: 1
name: SPARK-13931
description: 'Breaks no-orphaned-partition without the guard: a zombie resubmits nothing when an executor is lost.'
seed: 3
check: true
cluster:
  cores: 2
  executors: 4
  latency: 10ms
rdds:
  a: {partitions: 3}
  b: {shuffle: a}
  c: {shuffle: b}
jobs:
- {rdd: c}
faults:
- {fail_task: a, partition: [1]}
- {fail_task: a, partition: [0], after: 2s}
- {fail_fetch: b, partition: [2]}
- {slow_task: b, partition: [0], time: 2s}
- {kill_executor: '4', at: 5s}
