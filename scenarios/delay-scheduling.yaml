name: delay-scheduling
description: Tasks wait 3s for a core near their data.

# All four blocks are on host-1, which has two cores. The other two tasks turn down host-2 until
# spark.locality.wait has run out, and then read over the network.
# Here the wait gains nothing: with --conf spark.locality.wait=0 the job takes 12s.

cluster:
  executors: 2
  cores: 2

rdds:
  blocks: {partitions: 4, time: 10s, locations: host-1, remote_read: 2s}

jobs:
  - {name: scan, rdd: blocks}

expect:
  jobs: {scan: succeeded}
  locality: {NODE_LOCAL: 2, ANY: 2}
  makespan: 15s
