name: stale-output-of-earlier-job
description: >-
  An earlier job left part of a shuffle that was computed from indeterminate output. A later job recomputes that
  output under new stage ids, where nothing is rolled back, and mixes the two versions.
check: true
cluster:
  executors: 2
rdds:
  a: {partitions: 2, indeterminate: true}
  b: {shuffle: a}
  c: {shuffle: b}
jobs:
- {name: first, rdd: c}
- {name: second, rdd: c, after: first}
faults:
- {kill_executor: '2', at: 3s}
expect:
  jobs: {second: succeeded}
