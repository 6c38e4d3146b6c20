name: barrier-partly-done
description: >-
  A straggler of a failed barrier attempt succeeds after the retry is submitted, and marks one of the retry's tasks
  done. The rest can launch only all together with it, so none ever does.
check: true
cluster: {executors: 2, latency: 500ms}
rdds:
  a: {partitions: 2, time: [1s, 1.5s], barrier: true, locations: [host-1, host-2]}
  b: {shuffle: a}
jobs:
- {name: job, rdd: b}
faults:
- {fail_task: a, partition: 0}
expect:
  jobs: {job: stuck}
