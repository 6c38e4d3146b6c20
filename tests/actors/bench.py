"""What the harnesses for single actors share."""

from typing import ClassVar

from sparksim import messages as m
from sparksim.actors import Environment
from sparksim.policies import SparkConf


def conf(*settings, version="4.3"):
    """Each setting is `key=value`, without `spark.`."""
    return SparkConf(dict(f"spark.{setting}".split("=") for setting in settings), version)


def launch(task_id=0, **fields):
    """A launch, for tests that care about only a few of its fields."""
    defaults = {"stage_id": 0, "stage_attempt": 0, "index": 0, "partition": 0, "attempt": 0, "executor_id": "A"}
    defaults |= {"host": "A", "locality": m.TaskLocality.ANY, "speculative": False, "launch_time": 0, "epoch": 0}
    return m.LaunchTask(task_id=task_id, **defaults | {"binary": None} | fields)


class Bench:
    """An empty simulation, in which a subclass starts the actor under test and its stubs."""

    in_use: ClassVar[list["Bench"]] = []

    def __init__(self, *settings, version="4.3", **options):
        self.in_use.append(self)
        self.env = Environment(conf(*settings, version=version), **options)
        self.events = []
        self.env.bus.subscribe(self.events.append)

    def tell(self, address, message):
        """Calls the actor, and lets all that follows from it play out at this instant."""
        reply = self.env.ref("test", address).ask(message)
        self.wait(0)
        return reply

    def wait(self, seconds):
        self.env.dispatcher.run(self.env.dispatcher.now + round(seconds * m.SECOND))

    def seen(self, kind):
        return [event for event in self.events if isinstance(event, kind)]
