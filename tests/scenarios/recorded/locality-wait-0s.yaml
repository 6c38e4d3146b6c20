# Six small jobs cache 24 partitions on executors 0 and 1, and a seventh reads them.
conf:
  spark.locality.wait: 0s
cluster:
  master: standalone
  cores: 2
  executors: [{id: 0}, {id: 1}, {id: 2}, {id: 3}]
  latency: 15ms
rdds:
  warm: {partitions: 8, time: 300ms, output: 1KB}
  warmer: {shuffle: warm, time: 100ms}
  cached:
    partitions: 24
    time: 100ms
    cache: true
    locations: [
      executor_host-0_0, executor_host-1_1, executor_host-0_0, executor_host-1_1,
      executor_host-0_0, executor_host-1_1, executor_host-0_0, executor_host-1_1,
      executor_host-0_0, executor_host-1_1, executor_host-0_0, executor_host-1_1,
      executor_host-0_0, executor_host-1_1, executor_host-0_0, executor_host-1_1,
      executor_host-0_0, executor_host-1_1, executor_host-0_0, executor_host-1_1,
      executor_host-0_0, executor_host-1_1, executor_host-0_0, executor_host-1_1,
    ]
  read: {narrow: cached, time: 1600ms}
jobs:
  - {name: warmup, rdd: warmer}
  - {name: fill-0, rdd: cached, partitions: [0, 1, 2, 3], after: warmup}
  - {name: fill-1, rdd: cached, partitions: [4, 5, 6, 7], after: fill-0}
  - {name: fill-2, rdd: cached, partitions: [8, 9, 10, 11], after: fill-1}
  - {name: fill-3, rdd: cached, partitions: [12, 13, 14, 15], after: fill-2}
  - {name: fill-4, rdd: cached, partitions: [16, 17, 18, 19], after: fill-3}
  - {name: fill-5, rdd: cached, partitions: [20, 21, 22, 23], after: fill-4}
  - {rdd: read, after: fill-5}
