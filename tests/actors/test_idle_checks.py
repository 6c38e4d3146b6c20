"""Periodic checks are fired only when they could change something. Firing them all must change nothing."""

import pytest

from sparksim import messages as m
from sparksim import run
from sparksim.actors.runtime.trace import fields_of
from sparksim.scenario import gallery, load_scenario, parse_scenario
from sparksim.simulation import Simulation
from tests.actors.varied import varied_scenario


def history(scenario, seconds, **options):
    """The listener events up to that time, and how many messages it took."""
    events, messages = [], []
    with Simulation(scenario, **options) as simulation:
        simulation.env.bus.subscribe(events.append, m.ListenerEvent)
        simulation.env.dispatcher.taps.append(lambda *hop: messages.append(hop))
        simulation.env.dispatcher.run(round(seconds * m.SECOND))
    return [(type(event).__name__, fields_of(event), placement(event)) for event in events], len(messages)


def placement(event):
    task = getattr(event, "task", None)
    return task and (task.stage_id, task.stage_attempt, task.partition, task.executor_id, task.locality, task.epoch)


def assert_ticks_change_nothing(scenario):
    # Well past the last event, so that a check which was wrongly left out has its turn.
    with Simulation(scenario) as simulation:
        simulation.env.dispatcher.run(100 * m.SECOND)
        seconds = simulation.recorder.last_time / m.SECOND + 20
    lazy, few = history(scenario, seconds)
    eager, many = history(scenario, seconds, every_tick=True)
    assert lazy == eager
    assert few < many


@pytest.mark.parametrize("name", gallery())
def test_in_the_gallery(name):
    assert_ticks_change_nothing(load_scenario(name))


# In the later ones, a heartbeat is due just as the network stalls or its executor is blamed.
@pytest.mark.parametrize("seed", [*range(250), 370, 425, 519, 665, 911])
def test_in_varied_scenarios(seed):
    assert_ticks_change_nothing(varied_scenario(seed))


@pytest.mark.parametrize("scenario", [*gallery(), *range(10)])
def test_a_run_with_every_tick_comes_to_rest_with_the_same_result(scenario):
    scenario = varied_scenario(scenario) if isinstance(scenario, int) else load_scenario(scenario)
    with Simulation(scenario, every_tick=True) as simulation:
        assert not all(simulation.step() for _ in range(50_000))
        assert simulation.result() == run(scenario)


def test_run_takes_every_tick():
    assert run("rides", every_tick=True).makespan == 3


def test_idle_time_costs_no_messages():
    text = """
    conf: {spark.speculation: true, spark.dynamicAllocation.enabled: true, spark.dynamicAllocation.minExecutors: 2}
    cluster: {executors: 2}
    rdds: {a: {partitions: 4, time: %s}}
    jobs: [{rdd: a}, {rdd: a, at: %s}]
    """
    hours, months = (history(parse_scenario(text % times), 1e8)[1] for times in (("1h", "5h"), ("30d", "150d")))
    assert hours == months
