"""Spark inside an ordinary asyncio program, at 600 times real speed."""

import asyncio

import sparksim


async def main() -> None:
    scenario = {"cluster": {"executors": 0}, "rdds": {"report": {"partitions": 2, "time": "1min"}}}
    with sparksim.Simulation(scenario) as spark:
        bridge = sparksim.AsyncioBridge(spark, speed=600)
        job = spark.submit("report")
        await asyncio.sleep(0.1)  # a real sleep, and a virtual minute
        print("with no executor the job is still", job.status)
        spark.add_executor(cores=2)
        await bridge.wait(job)
        print("with one it has", job.status)


asyncio.run(main())
