name: pod-batches
description: Why does my Kubernetes application fill slowly?

# Spark 3.5 creates five pods a second, however much room the cluster has. Each starts in 10s, so the
# last of 300 registers at 69s. The driver waits 30s for them, and then starts with the 105 that it has.
# With --conf spark.kubernetes.allocation.batch.size=100 all are there at 12s, and the job ends at 72s
# instead of 129s. Spark 4.0 raised the default to 10, and 4.2 to 20.

spark: "3.5"
conf: {spark.executor.instances: 300}
cluster: {master: k8s, cores: 1, on_demand: {startup: 10s}}

rdds:
  scan: {partitions: 300, time: 60s}

jobs:
  - {name: report, rdd: scan}

expect:
  jobs: {report: succeeded}
  makespan: 99s
