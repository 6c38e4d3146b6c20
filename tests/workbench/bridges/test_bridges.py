"""SimPy's clock and a real asyncio loop's."""

import asyncio

import pytest

import sparksim
from sparksim import AsyncioBridge, InputError, SimPyBridge, Simulation, SimulationError
from sparksim import messages as m
from sparksim.scenario import gallery

WORK = {"cluster": {"executors": 1}, "rdds": {"work": {"partitions": 4, "time": 10}}}


@pytest.fixture
def env():
    return pytest.importorskip("simpy").Environment(initial_time=100)


@pytest.mark.parametrize("name", list(gallery())[::4])
@pytest.mark.parametrize("unit", [1, 60, 0.001])
def test_simpy_plays_each_event_at_its_time_and_changes_nothing(env, name, unit):
    scenario, times = sparksim.load_scenario(name), []
    with Simulation(scenario) as simulation:
        simulation.subscribe(lambda event: times.append((event.seconds, (env.now - 100) * unit)), m.ListenerEvent)
        SimPyBridge(env, simulation, unit=unit)
        env.run()
        assert simulation.result() == sparksim.run(scenario)
    assert [ours for ours, _ in times] == pytest.approx([theirs for _, theirs in times], abs=1e-6)


def test_what_a_simpy_process_does_happens_at_its_time(env):
    simulation = Simulation(WORK)
    bridge = SimPyBridge(env, simulation)

    def process():
        yield env.timeout(7)
        assert simulation.now == 7
        job = simulation.submit("work")
        yield env.timeout(3)
        simulation.add_executor(cores=3)
        assert (yield bridge.wait(job)) is job
        assert (yield bridge.wait(job)) is job
        ended = env.now
        total = yield bridge.wait(simulation.start(lambda sc: sc.parallelize(range(5)).reduce(max)))
        return job.submitted, job.finished, ended, total, env.now

    assert env.run(env.process(process())) == (7, 20, 120, 4, 121)


def test_one_application_can_hand_its_executor_to_another(env):
    first, second = Simulation(WORK), Simulation(WORK | {"cluster": {"executors": 0}})
    for simulation in (first, second):
        SimPyBridge(env, simulation)
    first.submit("work").add_done_callback(lambda _: (first.remove_executor("1"), second.add_executor()))
    waiting = second.submit("work")
    env.run()
    assert (waiting.finished, first.executors) == (80, [])


def test_a_closed_simulation_no_longer_follows_simpy(env):
    with Simulation("rides") as simulation:
        SimPyBridge(env, simulation)
        env.run(until=101)
    env.run()
    assert simulation.result().jobs[0].status == "running"


def test_misuse_of_a_bridge(env):
    simulation = Simulation(WORK)
    with pytest.raises(InputError, match="above 0"):
        SimPyBridge(env, simulation, unit=0)
    bridge = SimPyBridge(env, simulation)
    with pytest.raises(SimulationError, match="already follows"):
        SimPyBridge(env, simulation)
    with pytest.raises(SimulationError, match="follows its host's clock"):
        simulation.advance_by(1)
    with pytest.raises(SimulationError, match="not a job or a driver program of this simulation"):
        bridge.wait(Simulation(WORK).submit("work"))


def test_a_real_loop_is_never_ahead_of_its_time_and_stays_free():
    async def host():
        loop, ticks = asyncio.get_running_loop(), []
        simulation = Simulation("rides")
        started = loop.time()
        running = asyncio.create_task(AsyncioBridge(simulation, speed=30).run())
        while not running.done():
            ticks.append(await asyncio.sleep(0.001))
        return running.result(), loop.time() - started, len(ticks)

    result, took, ticks = asyncio.run(host())
    assert result == sparksim.run("rides")
    assert took >= 3 / 30
    assert ticks > 1


def test_scaled_time_is_exact_on_a_loop_that_is_itself_virtual():
    async def host(sc):
        with Simulation(WORK) as simulation:
            bridge = AsyncioBridge(simulation, speed=10)
            await asyncio.sleep(1)
            job = simulation.submit("work")
            await asyncio.sleep(0.5)
            simulation.add_executor(cores=3)
            await bridge.wait(job)
            ended = sc.now
            count = await bridge.wait(simulation.start(lambda inner: inner.parallelize("abc").count()))
            return job.submitted, job.finished, ended, count

    assert sparksim.run_driver(host).value == (10, 25, 2.5, 3)


def test_an_error_in_the_simulation_reaches_whoever_waits():
    async def host():
        simulation = Simulation("rides")
        simulation.subscribe(lambda event: 1 / 0, m.SparkListenerTaskEnd)
        await AsyncioBridge(simulation, speed=1e6).wait(simulation.job("collect"))

    with pytest.raises(ZeroDivisionError):
        asyncio.run(host())


def test_closing_the_simulation_ends_a_wait():
    async def host():
        simulation = Simulation("rides")
        asyncio.get_running_loop().call_soon(simulation.close)
        await AsyncioBridge(simulation, speed=1e-6).wait(simulation.job("collect"))

    with pytest.raises(SimulationError, match="closed"):
        asyncio.run(host())


def test_only_the_host_moves_the_clock_of_a_bridged_simulation(env):
    with Simulation("rides") as simulation:
        SimPyBridge(env, simulation)
        with pytest.raises(SimulationError, match="follows its host's clock"):
            simulation.step()


def test_a_process_that_waits_is_told_when_the_simulation_closes(env):
    simulation, heard = Simulation("rides"), []
    bridge = SimPyBridge(env, simulation)

    def waiter(work):
        with pytest.raises(SimulationError, match="before it could end"):
            yield bridge.wait(work)
        heard.append(env.now)

    env.process(waiter(simulation.job("collect")))
    env.process(waiter(simulation.start(lambda sc: asyncio.sleep(9))))
    bridge.wait(simulation.job("collect"))  # nobody waits for this one
    env.run(until=101)
    simulation.close()
    env.run()
    assert heard == [101, 101]


def test_a_bridge_that_is_made_wrongly_says_how(env):
    with pytest.raises(TypeError, match="a bridge takes a Simulation"):
        SimPyBridge(Simulation(), env)
    with pytest.raises(SimulationError, match="make it inside an `async def`"):
        AsyncioBridge(Simulation())


def test_a_bridge_comes_to_rest_with_every_tick(env):
    simulation = Simulation("rides", every_tick=True)
    SimPyBridge(env, simulation)
    env.run(until=200)
    assert simulation.next_due() is None
    assert simulation.result() == sparksim.run("rides")
