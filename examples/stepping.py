"""A host that owns the clock: it looks every ten seconds, and adds an executor while a job is late."""

import sparksim
from sparksim import messages as m

scenario = {"cluster": {"executors": 1, "cores": 2}, "rdds": {"logs": {"partitions": 12, "time": "10s"}}}

with sparksim.Simulation(scenario) as spark:
    spark.subscribe(lambda event: print(f"{event.seconds:g}s: {event.executor_id} joins"), m.SparkListenerExecutorAdded)
    job = spark.submit("logs")
    spark.inject({"fail_task": "logs", "partition": 0})
    while not job.done():
        spark.advance_by("10s")
        if not job.done() and len(spark.executors) < 3:
            spark.add_executor()
    print(job.status, "at", job.finished, dict(spark.result().outcomes()))
