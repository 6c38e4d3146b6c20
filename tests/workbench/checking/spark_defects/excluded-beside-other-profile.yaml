name: excluded-beside-other-profile
description: >-
  A task is excluded from the one executor of its resource profile. The minimum keeps an executor of the default profile,
  which counts as a place to run, so the task set neither runs, nor aborts, nor is given another executor.
check: true
conf:
  spark.excludeOnFailure.enabled: true
  spark.dynamicAllocation.enabled: true
  spark.dynamicAllocation.minExecutors: 1
profiles:
  training: {task: {cpus: 1}}
cluster: {executors: 1, on_demand: true}
rdds:
  a: {partitions: 1, profile: training}
jobs:
- {name: job, rdd: a}
faults:
- {fail_task: a}
expect:
  jobs: {job: stuck}
