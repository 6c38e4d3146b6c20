"""Two jobs at once under each of Spark's scheduling modes, and a third that is given up on."""

import asyncio
from contextlib import suppress

import sparksim


async def count(sc: sparksim.Context, name: str, partitions: int, start: float) -> int:
    await asyncio.sleep(start)
    sc.setJobDescription(name)
    sc.setLocalProperty("spark.scheduler.pool", name)
    return await sc.parallelize(range(1000), partitions).cost("1min").count()


async def main(sc: sparksim.Context) -> None:
    await asyncio.gather(count(sc, "batch", 16, start=0), count(sc, "query", 2, start=30))
    with suppress(TimeoutError):  # giving up cancels the Spark job
        await asyncio.wait_for(count(sc, "endless", 400, start=0), timeout=90)


for mode in ("FIFO", "FAIR"):
    result = sparksim.run_driver(main, conf={"spark.scheduler.mode": mode}).result
    print(mode, *(f"{job.name} {job.status} after {job.duration:g}s;" for job in result.jobs))
