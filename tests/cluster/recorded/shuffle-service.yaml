description: The service goes on serving a dead executor's output.
cluster: {master: standalone, executors: 2, cores: 1}
conf: {spark.locality.wait: 1min, spark.shuffle.service.enabled: true}
rdds:
  m: {partitions: 2, time: 2s, locations: [host-1, host-2]}
  r: {shuffle: m, partitions: 2, time: [7s, 1s], locations: host-2}
jobs: [{rdd: r}]
faults: [{kill_executor: "1", at: 5s}]
