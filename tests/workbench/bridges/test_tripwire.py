"""What a host's process does to a simulation's own parts happens at the host's time, and the bridge plays on."""

import asyncio

import pykka
import pytest

import sparksim
from sparksim import AsyncioBridge, SimPyBridge, Simulation
from sparksim import messages as m
from sparksim.actors import ClusterManager
from sparksim.actors.runtime import Phase
from sparksim.policies import OrderingPolicy

IDLE = {"cluster": {"executors": 0}, "rdds": {"a": {"partitions": 1, "time": 10}}}
SPEC = m.ExecutorSpec(executor_id="1", host="h", cores=1)
START = m.StartExecutor(spec=SPEC)


def manager(simulation):
    return simulation.env.inbox(ClusterManager.role).actor


# Each is prepared at 0s, and gives what the host does at 30s.
def call_a_method(simulation):
    actor = manager(simulation)
    return lambda: actor.start_executor(SPEC)


def tell(simulation):
    ref = manager(simulation).actor_ref
    return lambda: ref.tell(START)


def ask(simulation):
    ref = manager(simulation).actor_ref
    return lambda: ref.ask(START)


def ask_as_an_actor(simulation):
    ref = simulation.env.ref("host", ClusterManager.role)
    return lambda: ref.ask(START)


def set_a_timer(simulation):
    clock, actor = simulation.env.dispatcher, manager(simulation)
    return lambda: clock.schedule(clock.now, Phase.JOIN, actor.start_executor, SPEC)


def release_a_queue(simulation):
    inbox = manager(simulation).inbox
    inbox.hold()
    manager(simulation).actor_ref.tell(START)
    return inbox.release


def wake_a_driver_program(simulation):
    go = asyncio.Event()

    async def main(sc):
        await go.wait()
        simulation.add_executor()

    simulation.start(main)
    return go.set


def under_simpy(simulation, prepare):
    env = pytest.importorskip("simpy").Environment(initial_time=100)

    def process():
        act = prepare(simulation)
        yield env.timeout(15)
        act()

    SimPyBridge(env, simulation, unit=2)
    env.process(process())
    env.run()


def under_asyncio(simulation, prepare):
    async def host(_):  # on a loop that is itself virtual, so that the times are exact
        AsyncioBridge(simulation, speed=2)
        act = prepare(simulation)
        await asyncio.sleep(15)
        act()
        await asyncio.sleep(100)

    sparksim.run_driver(host)


each_host = pytest.mark.parametrize("host", [under_simpy, under_asyncio])


@each_host
@pytest.mark.parametrize(
    "prepare", [call_a_method, tell, ask, ask_as_an_actor, set_a_timer, release_a_queue, wake_a_driver_program]
)
def test_an_executor_that_the_host_starts_at_30s_ends_the_job_at_40s(host, prepare):
    simulation = Simulation(IDLE)
    job = simulation.submit("a")
    host(simulation, prepare)
    assert ([executor.added for executor in simulation.executors], job.finished) == ([30], 40)


@each_host
def test_a_policy_can_go_by_the_hosts_state(host):
    opened = []

    class Gated(OrderingPolicy):
        def order(self, changed):
            return [task_set for task_set in super().order(changed) if opened]

    simulation = Simulation(IDLE, executors=1, ordering=Gated, conf={"spark.scheduler.revive.interval": "4s"})
    job = simulation.submit("a")
    host(simulation, lambda _: lambda: opened.append(True))
    assert job.finished == 42


@each_host
def test_waiting_for_a_reply_does_not_run_ahead_of_the_host(host):
    def prepare(simulation):
        def act():
            manager(simulation).inbox.stall(5 * m.SECOND)
            with pytest.raises(pykka.Timeout):
                manager(simulation).actor_ref.ask(START)
            assert simulation.env.dispatcher.now == 30 * m.SECOND

        return act

    simulation = Simulation(IDLE)
    job = simulation.submit("a")
    host(simulation, prepare)
    assert job.finished == 45


def test_a_cluster_manager_can_supply_from_a_real_loop():
    async def host():
        loop = asyncio.get_running_loop()

        class Slow(ClusterManager):
            def supply(self):
                loop.call_later(0.03, self.start_executor, SPEC)

        scenario = IDLE | {"conf": {"spark.executor.instances": 1}, "cluster": {"on_demand": {}}}
        with Simulation(scenario, cluster_manager=Slow) as simulation:
            job = await asyncio.wait_for(AsyncioBridge(simulation, speed=1000).wait(simulation.submit("a")), 60)
            return simulation.executors[0].added, job.finished

    added, finished = asyncio.run(host())
    assert added > 0
    assert finished == pytest.approx(added + 10)
