"""Nine rides in three partitions, summed by city: one job, two stages, six tasks."""

from operator import add

import sparksim

RIDES = [
    *[("Lisbon", 12), ("Oslo", 30), ("Pune", 4)],
    *[("Oslo", 25), ("Lisbon", 9), ("Lisbon", 14)],
    *[("Pune", 6), ("Pune", 5), ("Oslo", 41)],
]


async def main(sc: sparksim.Context) -> list[tuple[str, int]]:
    rides = sc.parallelize(RIDES, 3).cost("2s")
    return await rides.reduceByKey(add).collect()


totals, result = sparksim.run_driver(main, executors=2, cores=2)
print(sorted(totals))
for task in result.tasks:
    print(f"stage {task.stage}, partition {task.partition}: {task.launched:g}s to {task.finished:g}s")
