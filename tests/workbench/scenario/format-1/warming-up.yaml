# The executor takes 3 s to start and 2 s to set the stage up. Its four tasks then take 1 s, 1.5 s, 1.25 s and 1 s.
format: 1
cluster: {executors: 1, cores: 1, cold_start: 3s}
rdds:
  a: {partitions: 4, time: 1s, setup: 2s, cold_start: 1s, warmup: [500ms, 250ms]}
jobs: [{rdd: a}]
expect: {makespan: 9.75s}
