description: A reader that kept the old locations of a crashed executor names it in its fetch failure.
cluster: {master: standalone, executors: 2, cores: 1}
rdds:
  m: {partitions: 2, time: 3s}
  r: {shuffle: m, partitions: 2, time: 6s}
jobs: [{rdd: r}]
faults: [{kill_executor: "1", at: 6s}]
