format: 1
spark: "3.5"
x-anchors:
  one: &one {partitions: 1}
cluster: {master: "local[2]"}
# None of these has any spread, so the one task takes 1 + 2 + 3 + 0 + 4 seconds.
rdds:
  a: {<<: *one, time: {uniform: {min: 1s, max: 1s}}}
  b: {narrow: a, time: {normal: {mean: 2s, stddev: 0s}}}
  c: {narrow: b, time: {lognormal: {median: 3s, sigma: 0}}}
  d: {narrow: c, time: {exponential: {mean: 0s}}}
  e: {narrow: d, time: {pareto: {min: 4s, alpha: 1e12}}}
jobs: [{rdd: e}]
expect: {makespan: 10s, tasks: {min: 1, max: 1}, stage_attempts: 1}
