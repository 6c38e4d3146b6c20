name: speculation
description: A second copy overtakes a task on a slow host.

# By 8s nine tenths of the tasks are done, and the one on the slow host has run for more than three
# times their median. A copy starts elsewhere and wins, and the original is killed.
# With --conf spark.speculation=false the job takes 20s.

conf:
  spark.speculation: true

cluster:
  cores: 1
  executors:
    - {count: 3}
    - {id: slow, slowdown: 10}

rdds:
  images: {partitions: 12, time: 2s}

jobs:
  - {name: resize, rdd: images}

expect:
  jobs: {resize: succeeded}
  speculative: 1
  outcomes: {Success: 12, TaskKilled: 1}
  makespan: 10s
