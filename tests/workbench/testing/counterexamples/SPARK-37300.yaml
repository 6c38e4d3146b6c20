format: 1
name: SPARK-37300
description: 'Breaks launch-ends-once without the guard: the result of a copy that has ended is ignored.'
check: true
cluster:
  executors: 3
rdds:
  a: {partitions: 3}
jobs:
- {rdd: a}
faults:
- {delay: results, at: 100ms, by: 1s}
- {kill_executor: '3', at: 1s}
