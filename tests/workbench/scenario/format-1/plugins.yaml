# Only loaded: to run it would take a package that registers these names.
format: 1
plugins: {ordering: a, locality: b, retry: c, speculation: d, durations: e, cluster_manager: f}
cluster: {}
rdds:
  a: {partitions: 1}
jobs: [{rdd: a}]
