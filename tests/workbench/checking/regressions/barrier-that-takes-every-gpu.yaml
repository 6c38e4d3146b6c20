# On paper cores and GPUs are equally scarce, so Spark counts the barrier's slots by cores, and the stage starts (RES-6).
# Each round then places it on all the GPUs, which are too few, and restarts its locality wait.
format: 1
check: true
conf:
  spark.executor.cores: 1
  spark.executor.resource.gpu.amount: 1
  spark.task.resource.gpu.amount: 1
cluster:
  executors: [{host: near, cores: 4}]
rdds:
  a: {partitions: 2, locations: near, barrier: true}
jobs: [{rdd: a}]
expect:
  jobs: {a: stuck}
  tasks: 0
