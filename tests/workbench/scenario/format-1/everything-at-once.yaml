name: Everything at once        # only `cluster`, `rdds` and `jobs` are required
spark: "4.3"                    # whose defaults and rules apply
seed: 0
check: true                     # apply the invariants, as --check does
conf:                           # Spark's own keys and value grammar
  spark.scheduler.mode: FAIR
pools:
  etl: {weight: 2, min_share: 1, mode: FIFO}

cluster:
  master: yarn                  # or standalone, k8s, local[4]: that backend's own delays and defaults. Unset: none of them
  cores: 2                      # the default for the executors below
  executors:                    # or a number. Ids default to "1", "2", ...; each gets a host of its own, host-<id>
    - {count: 4}
    - {id: old, host: node7, rack: r2, cores: 1, slowdown: 10, joins: 30s}
  on_demand: {startup: 20s}     # if present, the cluster manager grants requests and replaces lost executors
  latency: 0ms                  # one way, between the driver and an executor

rdds:
  lines: {partitions: 3, time: 2s, locations: [host-1, [host-2, host-3], host-4]}
  words: {narrow: lines, time: [1s, 1s, 9s], cache: true}
  counts: {shuffle: words, partitions: 8, time: {lognormal: {median: 1s, sigma: 0.5}}}
  names: {partitions: 2, time: 500ms}
  joined: {shuffle: [counts, names], partitions: 4, time: 1s}

jobs:
  - {name: report, rdd: joined, at: 0s, pool: etl, group: nightly}
  - {name: peek, rdd: counts, partitions: [0], after: report, delay: 5s, repeat: 3}

faults:
  - {kill_executor: "2", at: 3s}
  - {fail_task: lines, partition: 1, runs: [1, 2], after: 500ms}
  - {fail_task: all, host: node7, runs: all}
  - {delay: network, executor: "3", at: 4s, by: 2s}

expect:
  makespan: {max: 5min}
  jobs: {report: succeeded}
