# A job's group is cancelled 2.3s after it starts, while another job waits behind it.
cluster:
  master: standalone
  cores: 2
  executors: [{id: 0}, {id: 1}]
  latency: 15ms
rdds:
  warm: {partitions: 4, time: 300ms, output: 1KB}
  warmer: {shuffle: warm, time: 100ms}
  maps: {partitions: 16, time: 1500ms, output: 1KB}
  reducers: {shuffle: maps, partitions: 4, time: 500ms}
  waiting: {partitions: 4, time: 1s}
jobs:
  - {name: warmup, rdd: warmer}
  - {rdd: reducers, after: warmup, group: doomed, interrupt_on_cancel: true}
  - {rdd: waiting, after: warmup, delay: 500ms}
faults:
  - {cancel_group: doomed, at: 2.76s}
