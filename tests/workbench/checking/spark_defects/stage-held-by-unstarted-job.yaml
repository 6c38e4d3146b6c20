name: stage-held-by-unstarted-job
description: >-
  A job fails its barrier check after it has built a parent stage, and stays among that stage's users. A second job
  runs the stage and aborts, but the stage is not its alone, so it stays running with no tasks. The first job then
  waits for it for ever.
check: true
cluster:
  executors: [{}, {joins: 1s}]
rdds:
  a: {partitions: 1}
  b: {partitions: 2, shuffle: a, barrier: true}
  c: {shuffle: b}
jobs:
- {name: first, rdd: c}
- {name: second, rdd: c, at: 5s}
faults:
- {fail_task: a, runs: [1, 2, 3, 4]}
expect:
  jobs: {first: stuck, second: failed}
