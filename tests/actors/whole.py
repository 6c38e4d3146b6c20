"""Runs a scenario on all the actors, and keeps what was said."""

from textwrap import dedent

from sparksim import messages as m
from sparksim.scenario import parse_scenario
from sparksim.simulation import Simulation


class Run:
    """`settings` are `key=value`, without `spark.`. `sections` replace the scenario's own."""

    def __init__(self, text, *settings, **sections):
        scenario = parse_scenario(dedent(text)).replace(**sections)
        conf = scenario.conf | dict(f"spark.{setting}".split("=") for setting in settings)
        simulation = Simulation(scenario.replace(conf=conf))
        self.events, self.messages = [], []
        clock = simulation.env.dispatcher
        simulation.env.bus.subscribe(self.events.append)
        clock.taps.append(lambda *hop: self.messages.append((clock.now / m.SECOND, *hop)))
        self.result = result = simulation.run()
        self.makespan, self.jobs, self.tasks = result.makespan, result.jobs, result.tasks
        self.statuses = [job.status for job in result.jobs]
        self.outcomes = result.outcomes()
        self.attempts = " ".join(f"{stage.id}.{stage.attempt}:{stage.tasks}" for stage in result.stages)
        self.added = {executor.id: executor.added for executor in result.executors}
        self.removed = {executor.id: executor.removed for executor in result.executors if executor.removed is not None}

    def seen(self, kind, *fields):
        """The time of each such event, with these of its fields."""
        events = [event for event in self.events if isinstance(event, kind)]
        return [(e.seconds, *(getattr(e, field) for field in fields)) if fields else e.seconds for e in events]

    def sent(self, kind):
        """The time, sender, receiver and message of each hop."""
        return [hop for hop in self.messages if isinstance(hop[3], kind)]

    def column(self, *fields, **where):
        """These fields of the launches that match."""
        tasks = [task for task in self.tasks if all(getattr(task, key) == value for key, value in where.items())]
        rows = [tuple(getattr(task, field) for field in fields) for task in tasks]
        return rows if len(fields) > 1 else [row[0] for row in rows]
