format: 1
name: SPARK-22074
description: 'Breaks rerun-only-what-is-lost without the guard: a copy that was killed for its sibling is not resubmitted.'
check: true
conf:
  spark.speculation: 'true'
  spark.speculation.quantile: '0.5'
  spark.speculation.multiplier: '1.5'
cluster:
  cores: 2
  executors:
  - {}
  - {}
  - {slowdown: 4.0}
rdds:
  a: {partitions: 3, time: [2s, 1s, 1s]}
  d: {shuffle: a}
jobs:
- {rdd: d, at: 3s}
faults:
- {kill_executor: '3', at: 5s}
