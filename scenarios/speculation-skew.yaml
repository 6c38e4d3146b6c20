name: speculation-skew
description: Why can speculation not help with skew?

# One key holds most of the rows. A copy of its task has the same rows to get through and starts later,
# so it loses, and holds a core until it is killed.
# No scheduler setting helps. Spread the key over more partitions: ten even ones end the job at 4.9s.

conf:
  spark.speculation: true

cluster: {executors: 3, cores: 4}

rdds:
  clicks: {partitions: 12, time: 1s}
  by_user: {shuffle: clicks, partitions: 10, time: [30s, 1s, 1s, 1s, 1s, 1s, 1s, 1s, 1s, 1s]}

jobs:
  - {name: save, rdd: by_user}

expect:
  speculative: 1
  outcomes: {Success: 22, TaskKilled: 1}
  makespan: 31s
