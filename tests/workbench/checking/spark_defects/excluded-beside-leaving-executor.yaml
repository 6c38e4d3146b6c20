name: excluded-beside-leaving-executor
description: >-
  A task is excluded from every executor but one that is decommissioning and does not go. That one gets no offers,
  yet counts as a place to run, so the task set neither runs nor aborts.
check: true
conf:
  spark.excludeOnFailure.enabled: true
cluster:
  executors: 2
rdds:
  a: {partitions: 1}
jobs:
- {name: job, rdd: a, at: 1s}
faults:
- {decommission_executor: '1', at: 500ms}
- {fail_task: a}
expect:
  jobs: {job: stuck}
