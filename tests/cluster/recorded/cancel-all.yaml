description: Cancelling all jobs ends the one that runs and the one that waits for cores.
cluster: {master: standalone, executors: 1, cores: 2, kill_delay: 4s}
rdds:
  a: {partitions: 3, time: 30s}
  b: {partitions: 1, time: 1s}
jobs: [{rdd: a}, {rdd: b}, {name: later, rdd: b, at: 6s}]
faults: [{cancel_all: jobs, at: 3s}]
