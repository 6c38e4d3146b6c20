"""A SimPy spot market lends four machines to two Spark applications, and takes each back after a random time."""

from collections.abc import Generator
from random import Random

import simpy

import sparksim

ETL = {
    "cluster": {"executors": 0, "cores": 2},
    "rdds": {"events": {"partitions": 24, "time": "20s"}, "totals": {"shuffle": "events", "time": "5s"}},
}
env = simpy.Environment()
market = simpy.Resource(env, capacity=4)
random = Random(1)
Process = Generator[simpy.Event, object, None]


def bidder(spark: sparksim.Simulation, finished: simpy.Event) -> Process:
    """Keeps one machine for the application whenever the market has one."""
    while not finished.triggered:
        with market.request() as granted:
            yield granted | finished
            if not finished.triggered:
                executor = spark.add_executor()
                yield env.timeout(random.uniform(60, 240)) | finished
                spark.remove_executor(executor)


def application(name: str, arrival: float) -> Process:
    yield env.timeout(arrival)
    with sparksim.Simulation(ETL) as spark:
        bridge = sparksim.SimPyBridge(env, spark)
        job = spark.submit("totals")
        finished = bridge.wait(job)
        yield env.all_of([env.process(bidder(spark, finished)) for _ in range(3)])
        result = spark.result()
    revoked = sum(row.removed is not None and row.removed < result.end for row in result.executors)
    again = len(result.tasks) - 48
    print(f"{name} {job.status} at {env.now:.0f}s: machines revoked {revoked}, tasks run again {again}")


env.process(application("first", arrival=0))
env.process(application("second", arrival=30))
env.run()
