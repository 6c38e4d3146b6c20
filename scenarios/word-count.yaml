name: word-count
description: Replicated input read in place, then a shuffle.

cluster:
  executors: 4
  cores: 2

rdds:
  # Six blocks with three replicas each, so every task finds a free core next to one of them.
  lines:
    partitions: 6
    time: 2s
    locations:
      - [host-1, host-2, host-3]
      - [host-2, host-3, host-4]
      - [host-3, host-4, host-1]
      - [host-4, host-1, host-2]
      - [host-1, host-2, host-4]
      - [host-2, host-3, host-1]
  # A narrow step runs inside the same task.
  words: {narrow: lines, time: 500ms, output: 4MB}
  # Reducers prefer hosts that hold a fifth of their input: here, the two that ran two map tasks.
  counts: {shuffle: words, partitions: 4, time: 1s}

jobs:
  - {name: collect, rdd: counts}

expect:
  jobs: {collect: succeeded}
  stage_attempts: ["0.0:6", "1.0:4"]
  locality: {NODE_LOCAL: 10}
  makespan: 3.5s
