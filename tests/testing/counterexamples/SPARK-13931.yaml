format: 1
name: SPARK-13931
description: 'Breaks every-job-ends without the guard: a zombie resubmits nothing when an executor is lost.'
check: true
conf:
  spark.speculation: 'true'
cluster:
  executors: 4
rdds:
  a: {partitions: 3, time: [500ms, 1s, 5s]}
  d: {partitions: 1, shuffle: [a, a]}
jobs:
- {rdd: d}
faults:
- {silence_executor: '3', at: 1s}
- {silence_executor: '1', at: 9s}
