# The executor has room for one of the two partitions of `data`, once `scratch` is freed.
# Filling `scratch` takes 1 s and `data` 4 s. `again` then takes its own 2 s, and 3 times 2 s for the missing partition.
# `shared` takes 8 s when 2 tasks run at once. Alone, a task saves a quarter of that for each of the two reasons: 4.5 s.
# `measured` takes 1 s and 2 s.
format: 1
cluster: {executors: 1, cores: 1, storage_memory: 150MB, recompute_slowdown: 3, recorded_evictions: false}
rdds:
  scratch: {partitions: 1, time: 1s, cache: true, cache_size: 100MB, cache_on_disk: true}
  data: {partitions: 2, time: 2s, cache: true, cache_size: 200MB, frees: scratch, locations: host-1, replicas: 3}
  again: {narrow: data, time: 1s}
  shared:
    partitions: 1
    time: 8s
    cluster_contention: {share: 0.5, tasks: 2, at_most: 0.9}
    executor_contention: {share: 0.5, tasks: 2}
  measured: {partitions: 1, time: 1s, recompute: 2s}
jobs:
  - {rdd: scratch}
  - {rdd: data, after: scratch}
  - {rdd: again, after: data}
  - {rdd: shared, after: again}
  - {rdd: measured, after: shared}
expect: {makespan: 20.5s}
