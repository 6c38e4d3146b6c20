format: 1
doubts: {contention: [0.9, 1.25]}
cluster: {executors: 2, cores: 1, recorded: true}
rdds:
  stage-0: {partitions: 4, time: 1s, ran_cold: true}
jobs:
  - {rdd: stage-0}
expect:
  makespan: 2s
