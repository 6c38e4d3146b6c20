name: skipped-stage
description: A second job reuses the first one's shuffle.

# The second job builds a new map stage, 2, finds all its output registered, and never submits it.
# Nothing is cached: shuffle files stay on the executors' disks.

cluster:
  executors: 2
  cores: 2

rdds:
  orders: {partitions: 4, time: 3s}
  by_customer: {shuffle: orders, partitions: 4, time: 1s}

jobs:
  - {name: count, rdd: by_customer}
  - {name: save, rdd: by_customer, after: count}

expect:
  jobs: {count: succeeded, save: succeeded}
  stage_attempts: ["0.0:4", "1.0:4", "3.0:4"]
  skipped_stages: 1
  makespan: 5s
