# Executor 1 is reported out of memory at 2s. Its task starts again on 2 and kills it at 5s, and then succeeds on 3.
cluster:
  executors: [{}, {joins: 1s}, {joins: 4s}]
  cores: 1
rdds:
  sort: {partitions: 1, time: 10s}
jobs: [{rdd: sort}]
faults:
  - {kill_executor: "1", at: 2s, cause: memory}
  - {out_of_memory: sort, runs: 2, after: 3s}
expect:
  jobs: {sort: succeeded}
  makespan: 15s
