description: In local mode a fetch failure blames the driver's own executor, so every map runs again.
cluster: {master: "local[2]"}
rdds:
  m: {partitions: 2, time: 3s}
  r: {shuffle: m, partitions: 1, time: 3s}
jobs: [{rdd: r}]
faults: [{fail_fetch: r, map: 1}]
