name: barrier-never-starts
description: Why does my barrier stage never start?

# A barrier stage needs a slot for every task at once. Twelve cores at two per task are six slots, and it
# has eight tasks. Spark looks again every 15s, 40 times, with no job to show for it, and then gives up.
# With --conf spark.task.cpus=1, or with --executors 4, it starts at once.

conf:
  spark.task.cpus: 2

cluster: {executors: 3, cores: 4}

rdds:
  training: {partitions: 8, time: 30s, barrier: true}

jobs:
  - {name: train, rdd: training}

expect:
  jobs: {train: failed}
  stage_attempts: 0
  makespan: 10min
