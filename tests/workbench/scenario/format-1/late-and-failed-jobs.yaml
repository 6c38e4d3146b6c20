format: 1
# `first` takes its id before `second` and is submitted after it, so it gets the core at 2s, ahead of the rest of
# `second`. That job is failed from outside at 3.5s, with its third task under way.
cluster: {executors: 1, cores: 1}
rdds:
  a: {partitions: 1, time: 1s}
  b: {partitions: 4, time: 1s}
jobs:
  - {name: first, rdd: a, submit_time: 1.5s}
  - {name: second, rdd: b, fail_after: 3.5s}
expect:
  jobs: {first: succeeded, second: failed}
  tasks: 4
