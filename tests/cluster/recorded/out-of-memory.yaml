description: A task that runs out of memory takes its executor with it, and that counts against its neighbour too.
cluster: {master: standalone, executors: 2, cores: 2}
rdds:
  a: {partitions: 2, time: 20s, locations: host-1}
jobs: [{rdd: a}]
faults: [{out_of_memory: a, partition: 0, after: 15s}]
