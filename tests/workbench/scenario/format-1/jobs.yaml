format: 1
conf: {spark.scheduler.mode: FAIR}
pools:
  etl: {weight: 2, min_share: 1, mode: FAIR}
cluster: {executors: 1, cores: 16}
rdds:
  long: {partitions: 1, time: 1min}
  short: {partitions: 1, time: 2s}
  reader: {shuffle: short}
jobs:
  - {id: 10, name: by-stage, rdd: long}
  - {id: 11, name: by-name, rdd: long, interrupt_on_cancel: true}
  - {id: 12, name: by-group, rdd: long, group: nightly}
  - {id: 13, name: by-tag, rdd: long, tags: [adhoc, ui]}
  - {id: 14, name: by-timeout, rdd: long, cancel_after: 3s}
  - {id: 15, name: writer, rdd: short, pool: etl, commit: true, commit_time: 1s, result_size: 1KB}
  - {id: 16, name: map-only, rdd: reader, map_stage: true}
  - {id: 17, name: refused, rdd: short, group: nightly, at: 5s}
  - {id: 18, name: last, rdd: long, at: 6s}
faults:
  - {cancel_stage: 0, at: 1s}
  - {cancel_job: by-name, at: 1s}
  - {cancel_group: nightly, at: 1s, future_jobs: true}
  - {cancel_tag: ui, at: 1s}
  - {cancel_all: jobs, at: 2s, since_job: last}  # at 8s
expect:
  jobs:
    by-stage: cancelled
    by-name: cancelled
    by-group: cancelled
    by-tag: cancelled
    by-timeout: cancelled
    writer: succeeded
    map-only: succeeded
    refused: cancelled
    last: cancelled
  makespan: 8s
  tasks: 8  # one for each job but the refused one
