description: A large result is lost if its executor dies before a result thread has fetched it.
cluster: {master: standalone, executors: 2, cores: 1}
rdds:
  a: {partitions: 1, time: 4s, locations: host-1}
jobs: [{rdd: a, result_size: 2MB}]
faults: [{delay: results, at: 2s, by: 10s}, {kill_executor: "1", at: 8s}]
