format: 1
conf: {spark.decommission.enabled: true}
cluster: {executors: 6, cores: 1}
rdds:
  a: {partitions: 2, time: 10s}
# By then the driver has timed the silent executor out (120s, checked each minute), and only executor 6 is left.
jobs: [{rdd: a, at: 10min}]
faults:
  - {preempt_executor: "1", at: 1s}
  - {silence_executor: "2", at: 1s}
  - {decommission_executor: "3", at: 1s}
  - {kill_host: host-4, at: 1s}
  - {decommission_host: host-5, at: 1s}
  # The first task's end, at 610s, reaches the driver at 612s.
  - {delay: network, executor: "6", at: 609s, by: 3s}
expect:
  makespan: 22s
  executors_used: 1
  executors_removed: 5
