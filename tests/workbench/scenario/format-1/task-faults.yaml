format: 1
cluster: {executors: 1, cores: 1}
rdds:
  a: {partitions: 1, time: 2s}
  b: {shuffle: a, partitions: 1, time: 1s}
  c: {partitions: 1, time: 1s}
jobs:
  - {name: survives, rdd: b}
  - {name: dies, rdd: c, after: survives}
faults:
  # The launches of a: killed at 0.5s; throws at 1s; succeeds at 3s.
  - {kill_task: 0, at: 500ms}
  - {fail_task: a, partition: 0, runs: [2], after: 500ms, host: host-1, executor: "1"}
  # b cannot fetch at 3s. Spark resubmits 0.2s later: a again until 5.2s, then b, slowed, until 9.2s.
  - {fail_fetch: b, map: 0, source: a}
  - {fail_fetch: b, partition: 0, runs: 99, after: 1s}
  - {slow_task: b, runs: 2, time: 4s}
  # Not retried, so it fails its job at 10.2s.
  - {fail_task: c, runs: all, fatal: true}
expect:
  jobs: {survives: succeeded, dies: failed}
  makespan: 10.2s
  stage_attempts: ["0.0", "1.0", "0.1", "1.1", "2.0"]
  outcomes: {TaskKilled: 1, ExceptionFailure: 2, FetchFailed: 1, Success: 3}
