name: bad-host
description: Why does one bad host fail my whole job?

# Tasks fail fast on the bad host, so its cores are the only free ones, and every retry goes back there.
# One task has used its four tries before a healthy host has finished anything.
# With --conf spark.excludeOnFailure.enabled=true the retries wait for another host, and the job succeeds.

cluster:
  cores: 2
  executors:
    - {count: 2}
    - {id: "3", host: full-disk}

rdds:
  records: {partitions: 6, time: 10s}

jobs:
  - {name: count, rdd: records}

faults:
  - {fail_task: all, host: full-disk, runs: all, after: 100ms}

expect:
  jobs: {count: failed}
  outcomes: {Success: 0, ExceptionFailure: {min: 4}}
  makespan: 400ms
