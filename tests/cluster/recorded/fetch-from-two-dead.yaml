description: Two executors die, and a reader that kept their locations names one of them.
cluster: {master: standalone, executors: 3, cores: 1}
conf: {spark.locality.wait: 1min}
rdds:
  m: {partitions: 3, time: 2s, locations: [host-1, host-2, host-3]}
  r: {shuffle: m, partitions: 2, time: [9s, 1s], locations: host-3}
jobs: [{rdd: r}]
faults: [{kill_executor: "1", at: 6s}, {kill_executor: "2", at: 6s}]
