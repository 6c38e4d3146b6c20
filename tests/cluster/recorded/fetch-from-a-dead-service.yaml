description: A reader tries a lost host's shuffle service three more times, 5s apart, before it gives up.
cluster: {master: standalone, executors: 2, cores: 1, fetch_failure_delay: 15s}
conf: {spark.locality.wait: 1min, spark.shuffle.service.enabled: true}
rdds:
  m: {partitions: 2, time: 2s, locations: [host-1, host-2]}
  r: {shuffle: m, partitions: 2, time: [8s, 1s], locations: host-2}
jobs: [{rdd: r}]
faults: [{kill_host: host-1, at: 6s}]
