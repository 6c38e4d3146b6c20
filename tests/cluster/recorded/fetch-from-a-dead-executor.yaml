description: A reader that kept the old locations fails at once, as the driver knows that the executor is dead.
cluster: {master: standalone, executors: 2, cores: 1}
conf: {spark.locality.wait: 1min}
rdds:
  m: {partitions: 2, time: 2s, locations: [host-1, host-2]}
  r: {shuffle: m, partitions: 2, time: [8s, 1s], locations: host-2}
jobs: [{rdd: r}]
faults: [{kill_executor: "1", at: 6s}]
