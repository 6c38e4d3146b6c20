description: >-
  A cached partition takes no time to compute. Its retry is denied while the older attempt's copy commits, and those
  denials must take time, or the clock stops and that commit never ends.
check: true
cluster: {cores: 3}
rdds:
  a: {partitions: 1}
  b: {partitions: 2, shuffle: a, cache: true}
jobs:
- {name: cache, rdd: b, partitions: [1]}
- {name: save, rdd: b, after: cache, commit: true, commit_time: 2s}
faults:
- {fail_fetch: b, partition: 0}
expect:
  jobs: {save: succeeded}
  outcomes: {TaskCommitDenied: {min: 1, max: 1000}}
