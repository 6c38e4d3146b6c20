# One shuffle feeds two branches, and two jobs read their join.
cluster:
  master: standalone
  cores: 2
  executors: [{id: 0}, {id: 1}]
  latency: 15ms
rdds:
  warm: {partitions: 4, time: 300ms, output: 1KB}
  warmer: {shuffle: warm, time: 100ms}
  source: {partitions: 4, time: 1s, output: 1KB, shared_output: true}
  short: {shuffle: source, time: 600ms, output: 1KB}
  long: {shuffle: source, time: 1200ms, output: 1KB}
  joined: {shuffle: [long, short], time: 0}
  first: {narrow: joined, time: 800ms}
  second: {narrow: joined, time: 400ms}
jobs:
  - {name: warmup, rdd: warmer}
  - {rdd: first, after: warmup}
  - {rdd: second, after: first}
