description: Local mode takes its limit on failures from the master, and does not speculate.
conf: {spark.speculation: true, spark.speculation.quantile: 0.3, spark.task.maxFailures: 4}
cluster: {master: "local[2,2]"}
rdds:
  a: {partitions: 3, time: [1s, 1s, 9s]}
  b: {partitions: 1, time: 3s}
jobs: [{rdd: a}, {rdd: b, after: a}]
faults: [{fail_task: b, runs: all}]
