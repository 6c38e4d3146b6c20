description: The result that takes the total past the limit aborts the job.
conf: {spark.driver.maxResultSize: 5m}
cluster: {master: standalone, executors: 1, cores: 2}
rdds:
  a: {partitions: 4, time: [1s, 4s, 7s, 20s]}
jobs: [{rdd: a, result_size: 2MB}]
