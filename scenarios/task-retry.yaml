name: task-retry
description: One task of 400 throws once. Only that task reruns.

# The retry belongs to the same stage attempt, and goes ahead of the tasks that have not started.
# Ten waves of 40 tasks take 10s, and the half second that was lost comes on top.

cluster:
  executors: 10
  cores: 4

rdds:
  records: {partitions: 400, time: 1s}

jobs:
  - {name: count, rdd: records}

faults:
  - {fail_task: records, partition: 211, after: 500ms}

expect:
  jobs: {count: succeeded}
  stage_attempts: ["0.0:400"]
  tasks: 401
  outcomes: {Success: 400, ExceptionFailure: 1}
  makespan: 10.5s
