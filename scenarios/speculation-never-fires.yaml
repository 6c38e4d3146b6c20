name: speculation-never-fires
description: Why does speculation never fire?

# Nothing is compared until 90% of the tasks, rounded down, have succeeded: 7 of these 8. The slow
# host holds two, so the count stops at 6.
# With --conf spark.speculation.quantile=0.75 both get a copy, and the job takes 40.1s instead of 100s.

conf:
  spark.speculation: true

cluster:
  cores: 2
  executors:
    - {count: 3}
    - {id: slow, slowdown: 10}

rdds:
  images: {partitions: 8, time: 10s}

jobs:
  - {name: resize, rdd: images}

expect:
  speculative: 0
  makespan: 100s
