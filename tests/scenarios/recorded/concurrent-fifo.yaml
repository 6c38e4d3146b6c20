# Two rounds of a large job and, from another thread, a small one. FIFO ignores their pools.
cluster:
  master: standalone
  cores: 2
  executors: [{id: 0}, {id: 1}, {id: 2}]
  latency: 15ms
rdds:
  warm: {partitions: 6, time: 300ms, output: 1KB}
  warmer: {shuffle: warm, time: 100ms}
  large:
    partitions: 24
    time: [0.9, 0.95, 1, 1.05, 1.1, 0.9, 0.95, 1, 1.05, 1.1, 0.9, 0.95, 1, 1.05, 1.1, 0.9, 0.95, 1, 1.05, 1.1, 0.9, 0.95, 1, 1.05]
  small: {partitions: 12, time: [0.9, 0.95, 1, 1.05, 1.1, 0.9, 0.95, 1, 1.05, 1.1, 0.9, 0.95]}
jobs:
  - {name: warmup, rdd: warmer}
  - {name: a, rdd: large, pool: heavy, after: warmup}
  - {name: b, rdd: small, pool: light, after: warmup, delay: 500ms}
  - {name: c, rdd: large, pool: heavy, after: [a, b]}
  - {name: d, rdd: small, pool: guaranteed, after: [a, b], delay: 500ms}
