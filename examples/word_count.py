"""Word count. `take` is a series of ever larger jobs, and only the first runs the map stage."""

from operator import add
from pathlib import Path

import sparksim


async def main(sc: sparksim.Context) -> list[tuple[str, int]]:
    words = sc.textFile(Path(__file__).with_name("words.txt"), 4).flatMap(str.split)
    return await words.map(lambda word: (word, 1)).reduceByKey(add, 8).take(12)


counts, result = sparksim.run_driver(main)
print(len(counts), "words, such as", max(counts, key=lambda pair: pair[1]))
tasks = {stage.id: stage.tasks for stage in result.stages}
for job in result.jobs:
    print(f"job {job.id}: tasks per stage {[tasks.get(stage, 'skipped') for stage in job.stages]}")
