name: late-completion-notice
description: >-
  An older attempt's success is dropped as stale, which ends the stage's attempt and starts another for that
  partition. The notice of that success is slow on its result thread, and marks the partition done in the new task
  set. The stage waits for it for ever.
check: true
cluster:
  cores: 3
rdds:
  a: {partitions: 1}
  b: {partitions: 2, shuffle: a}
  c: {partitions: 1, shuffle: b}
jobs:
- {name: job, rdd: c}
faults:
- {fail_fetch: b, partition: 0}
- {slow_task: b, partition: 1, time: 3s}
- {fail_task: b, partition: 1, runs: 2, after: 9s}
- {delay: dag, at: 3.5s, by: 1s}
- {delay: results, at: 4.25s, by: 1s}
- {delay: backend, at: 4.25s, by: 2s}
expect:
  jobs: {job: stuck}
