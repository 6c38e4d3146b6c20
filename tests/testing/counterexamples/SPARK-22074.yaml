format: 1
name: SPARK-22074
description: 'Breaks rerun-only-what-is-lost without the guard: a copy that was killed for its sibling is not resubmitted.'
check: true
conf:
  spark.speculation: 'true'
  spark.speculation.quantile: '0.1'
  spark.speculation.multiplier: '1.5'
cluster:
  executors: 3
rdds:
  b: {partitions: 4, time: [1s, 500ms, 1s, 1s]}
  c: {shuffle: b}
jobs:
- {rdd: c}
faults:
- {kill_executor: '1', at: 1s}
