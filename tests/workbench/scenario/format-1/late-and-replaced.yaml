# Both executors go at 1 s, and only one is replaced. Its replacement registers at 2 s and is ready at 5 s.
# There one task takes twice its 10 s, and the other 30 s.
format: 1
cluster:
  cores: 1
  executors: [{id: 1, warmup: 2s}, {id: 2, if_fewer_than: 2}]
  on_demand:
    startup: 1s
    warmup: 1s
    unreplaced: [2]
    grants: [{id: 3, warmup: 3s, slowdown: 2}]
rdds:
  a: {partitions: 2, time: 10s}
jobs: [{rdd: a}]
faults:
  - {preempt_executor: 1, at: 1s}
  - {preempt_executor: 2, at: 1s}
  - {slow_task: a, partition: 1, time: 30s, at_least: true}
expect: {makespan: 55s}
