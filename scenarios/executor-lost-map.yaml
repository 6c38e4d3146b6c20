name: executor-lost-map
description: An executor dies while the map stage runs.

# Its two running tasks fail. The two that it had finished are Resubmitted, as their output was on
# its disk. All four rerun inside the same stage attempt.

cluster:
  executors: 3
  cores: 2

rdds:
  events: {partitions: 12, time: 2s}
  sessions: {shuffle: events, partitions: 4, time: 1s}

jobs:
  - {name: save, rdd: sessions}

faults:
  - {kill_executor: "1", at: 3s}

expect:
  jobs: {save: succeeded}
  stage_attempts: ["0.0:12", "1.0:4"]
  outcomes: {Success: 18, ExecutorLostFailure: 2, Resubmitted: 2}
  makespan: 7s
