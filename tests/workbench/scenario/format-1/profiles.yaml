# The reader's first two tasks run on the listed executor from 2s. The backlog asks for a second at 3s,
# which comes at 4s and runs the other two.
conf: {spark.dynamicAllocation.enabled: true}
profiles:
  training: {task: {cpus: 2, gpu: 0.5}, executor: {cores: 8, gpu: 1}}
cluster:
  cores: 2
  executors: [{id: plain}, {id: first, profile: training}]
  on_demand: {startup: 100s, grants: [{id: second, profile: training, startup: 1s}]}
rdds:
  features: {partitions: 2, time: 2s}
  model: {shuffle: features, partitions: 4, time: 10s, profile: training}
jobs:
  - {rdd: model}
expect:
  makespan: 14s
