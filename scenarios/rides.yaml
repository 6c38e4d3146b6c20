name: rides
description: Fares summed by city. One job, two stages, six tasks.

cluster:
  executors: 2
  cores: 2

rdds:
  # Nine rides in three partitions. Each partition writes a partial sum per city.
  rides: {partitions: 3, time: 2s, output: 200B}
  # Grouping by city needs rows from every partition, so the DAGScheduler cuts a stage here.
  fares: {shuffle: rides, partitions: 3, time: 1s}

jobs:
  - {name: collect, rdd: fares}

expect:
  jobs: {collect: succeeded}
  stage_attempts: ["0.0:3", "1.0:3"]
  outcomes: {Success: 6}
  makespan: 3s
