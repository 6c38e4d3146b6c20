format: 1
cluster:
  master: standalone
  cores: 1
  executors:
    - {id: slow, host: h1, rack: r1, cores: 2, slowdown: 2}
    - {count: 2, joins: 1h}
  racks: {r2: [h2, h3]}
  on_demand: {startup: 1min, capacity: 5, grants: [{startup: 2s, id: spare, host: h2}]}
  latency: 10ms
  revive_phase: 300ms
  fetch_failure_delay: 15s
  kill_delay: 1s
rdds:
  a: {partitions: 1, time: 10s}
jobs: [{rdd: a}]
faults:
  - {kill_executor: slow, at: 1s}
# The spare comes 2s after the crash and takes 10s. Fewer than ten messages cross the network on the way.
expect:
  makespan: {min: 13.02s, max: 13.1s}
  outcomes: {ExecutorLostFailure: 1, Success: 1}
  executors_used: 2
  executors_removed: 1
