description: A barrier map stage runs again whole, for a map-stage job, and a stalled DAGScheduler hears of it late.
cluster: {master: standalone, executors: 1, cores: 2}
rdds:
  m: {partitions: 2, time: [1s, 5s], barrier: true}
  r: {shuffle: m, partitions: 1, time: 1s}
jobs: [{name: write, rdd: r, map_stage: true}, {name: read, rdd: r, after: write}]
faults: [{fail_task: m, partition: 1}, {delay: dag, at: 3s, by: 9s}]
