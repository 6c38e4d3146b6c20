name: gpu-idle-cores
description: Why do most cores idle on my GPU executor?

# Every task takes a quarter of a GPU, whether it uses it or not, and the executor has one. So four tasks run
# at a time, and twelve of the sixteen cores idle. More cores change nothing.
# With --conf spark.task.resource.gpu.amount=0.0625 all sixteen are busy, and the run takes 20s.

conf:
  spark.executor.resource.gpu.amount: 1
  spark.task.resource.gpu.amount: 0.25

cluster: {executors: 1, cores: 16}

rdds:
  etl: {partitions: 32, time: 10s}

jobs:
  - {name: load, rdd: etl}

expect:
  jobs: {load: succeeded}
  makespan: 80s
