name: spot-losses
description: Why do spot losses abort my job?

# A pre-emption is not held against any task, but it takes map output with it. Each loss costs the
# reduce stage an attempt, and the fourth in a row aborts the job, however much each got done.
# With --conf spark.stage.maxConsecutiveAttempts=8 the job gets through. Decommissioning with
# migration saves the output. Reducers that kept its old address still lose an attempt once the
# executor has left, but it stays for 30s, so only two of the four losses cost one.

cluster: {executors: 10, cores: 1}

rdds:
  events: {partitions: 10, time: 10s}
  sessions: {shuffle: events, partitions: 100, time: 10s}

jobs:
  - {name: save, rdd: sessions}

faults:
  - {preempt_executor: "1", at: 15s}
  - {preempt_executor: "2", at: 35s}
  - {preempt_executor: "3", at: 55s}
  - {preempt_executor: "4", at: 75s}

expect:
  jobs: {save: failed}
  stage_attempts: ["0.0:10", "1.0:100", "0.1:1", "1.1:91", "0.2", "1.2:83", "0.3", "1.3:76"]
  makespan: 80.6s
