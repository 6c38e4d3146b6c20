name: remote-shuffle
description: What does a remote shuffle service save on spot?

# A spot machine is taken back 5s into the reduce stage, and its map output goes with it. One map task
# of 100s runs again while the other executors wait, so the job takes 240s. With Celeborn, as in
# --conf spark.shuffle.sort.io.plugin.class=org.apache.spark.shuffle.celeborn.CelebornShuffleDataIO
# the output is on other machines. Only the reducer that was running is tried again, and it takes 140s.
# A real application sets spark.shuffle.manager too. The cost of writing remotely is not modelled.

cluster: {master: k8s, executors: 4, cores: 1}

rdds:
  events: {partitions: 4, time: 100s}
  sessions: {shuffle: events, partitions: 12, time: 10s}

jobs:
  - {name: save, rdd: sessions}

faults:
  - {kill_host: host-2, at: 105s}

expect:
  jobs: {save: succeeded}
  stage_attempts: ["0.0:4", "1.0:12", "0.1:1", "1.1:9"]
  makespan: 240.2s
