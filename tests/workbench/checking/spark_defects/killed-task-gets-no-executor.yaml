name: killed-task-gets-no-executor
description: >-
  A killed task is queued again, but dynamic allocation does not count it as pending. Its executor goes before it is
  relaunched, and none is asked for.
check: true
conf:
  spark.dynamicAllocation.enabled: true
cluster:
  executors: 1
  on_demand: {}
rdds:
  a: {partitions: 1, time: 5s}
jobs:
- {name: job, rdd: a}
faults:
- {decommission_executor: '1', at: 1s}
- {kill_task: 0, at: 2s}
expect:
  jobs: {job: stuck}
