name: concurrent-fifo
description: A small job queues behind a large one.

# Under FIFO the second job gets no core while the first has a task waiting, so 1s of work takes 6s.
# With --conf spark.scheduler.mode=FAIR it gets two of the next free cores, and takes 2s.

cluster:
  executors: 2
  cores: 2

rdds:
  history: {partitions: 12, time: 2s}
  today: {partitions: 2, time: 1s}

jobs:
  - {name: large, rdd: history}
  - {name: small, rdd: today, at: 1s}

expect:
  jobs: {large: succeeded, small: succeeded}
  stage_attempts: ["0.0:12", "1.0:2"]
  makespan: 7s
