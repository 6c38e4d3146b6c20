name: executor-lost-reduce
description: An executor dies with output that reducers need.

# Reducers that have already fetched go on. The next ones fail to fetch, at 3s. 200ms later the two
# lost map partitions rerun, and then the eight unfinished reducers.
# With --conf spark.shuffle.service.enabled=true the output outlives its executor, and the job takes 5s.

cluster:
  executors: 3
  cores: 2

rdds:
  events: {partitions: 6, time: 2s}
  sessions: {shuffle: events, partitions: 12, time: 1s}

jobs:
  - {name: save, rdd: sessions}

faults:
  - {kill_executor: "1", at: 2.5s}

expect:
  jobs: {save: succeeded}
  stage_attempts: ["0.0:6", "1.0:12", "0.1:2", "1.1:8"]
  outcomes: {Success: 20, ExecutorLostFailure: 2, FetchFailed: {min: 1}}
  makespan: 7.2s
