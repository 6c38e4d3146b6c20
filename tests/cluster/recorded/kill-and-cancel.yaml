description: A killed task is retried, an interrupted job's task dies at once, and another's takes its time.
cluster: {master: standalone, executors: 1, cores: 3, kill_delay: 5s}
rdds:
  a: {partitions: 1, time: 7s}
  b: {partitions: 1, time: 30s}
jobs: [{rdd: a}, {name: quick, rdd: b, interrupt_on_cancel: true, cancel_after: 3s}, {name: slow, rdd: b, group: g}]
faults: [{kill_task: 0, at: 3s}, {cancel_group: g, at: 3s}]
