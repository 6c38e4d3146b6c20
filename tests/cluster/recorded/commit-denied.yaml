description: A copy that asks while the first is committing is denied.
conf: {spark.speculation: true, spark.speculation.task.duration.threshold: 3s}
cluster: {master: standalone, executors: 2, cores: 1}
rdds:
  a: {partitions: 1, time: 6s}
jobs: [{rdd: a, commit: true, commit_time: 6s}]
