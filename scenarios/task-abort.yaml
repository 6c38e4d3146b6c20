name: task-abort
description: A task that always throws fails its job.

# The fourth failure of one task (spark.task.maxFailures) aborts the stage. Its other tasks are
# killed, and the stage that would have read it never starts.

cluster:
  executors: 2
  cores: 2

rdds:
  parsed: {partitions: 4, time: 5s}
  totals: {shuffle: parsed, partitions: 4}

jobs:
  - {name: collect, rdd: totals}

faults:
  - {fail_task: parsed, partition: 2, runs: all, after: 500ms}

expect:
  jobs: {collect: failed}
  stage_attempts: ["0.0:4"]
  outcomes: {Success: 0, ExceptionFailure: 4, TaskKilled: 3}
  makespan: 2s
