name: local-mode-locality-wait
description: >-
  In local mode one task prefers localhost and another a host that is not there. The second waits for its host, and
  local mode has no periodic offer to end the wait.
check: true
cluster:
  master: local[2]
rdds:
  a: {partitions: 2, locations: [localhost, elsewhere]}
jobs:
- {name: job, rdd: a}
expect:
  jobs: {job: stuck}
