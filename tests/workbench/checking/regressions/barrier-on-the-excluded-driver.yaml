description: >-
  A barrier task set waits out an exclusion and never aborts for it. In local mode no offer comes afterwards, so the job
  is stuck for want of a slot, which breaks no invariant.
check: true
conf:
  spark.excludeOnFailure.enabled: true
  spark.excludeOnFailure.application.fetchFailure.enabled: true
cluster:
  master: local[3,4]
rdds:
  a: {partitions: 1, barrier: true}
  b: {shuffle: a}
jobs:
- {name: job, rdd: b}
faults:
- {fail_fetch: b}
expect:
  jobs: {job: stuck}
