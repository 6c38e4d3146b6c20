description: >-
  A map-stage job finds its own shuffle whole and ends at once, although it has just started to rerun a lost parent.
  Its end kills nothing.
check: true
cluster: {executors: 2}
rdds:
  a: {partitions: 2, locations: [host-1, host-2]}
  b: {partitions: 1, shuffle: a, locations: host-1}
  c: {shuffle: b}
jobs:
- {name: first, rdd: c}
- {name: second, rdd: c, after: first, map_stage: true}
faults:
- {kill_executor: '2', at: 1.5s}
expect:
  jobs: {first: succeeded, second: succeeded}
  makespan: 3s
  tasks: 5
