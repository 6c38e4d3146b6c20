"""What pykka promises of any actor holds in virtual time. These tests guard the private hooks that we override."""

import asyncio
import gc
import threading
import weakref

import pykka
import pytest

from sparksim.actors import ActorError, SimActor, SimulationError, handles
from sparksim.scenario import load_scenario
from sparksim.simulation import Simulation
from tests.actors.bench import Bench


class Counter(SimActor):
    def __init__(self, env, log, address=None):
        super().__init__(env, address)
        self.log = log
        self.total = 0

    def on_start(self):
        self.log.append("start")

    def on_stop(self):
        self.log.append("stop")

    def on_failure(self, kind, error, traceback):
        self.log.append(kind)

    @handles(int)
    def add(self, amount):
        self.log.append(amount)
        self.total += amount
        return self.total

    @handles(Exception)
    def throw(self, error):
        raise error

    @handles(str)
    def retire(self, _):
        self.stop()


@pytest.fixture
def env():
    return Bench().env


@pytest.fixture
def log():
    return []


@pytest.fixture
def counter(env, log):
    return Counter.start(env, log)


def inside(env, coroutine):
    task = env.dispatcher.loop.create_task(coroutine)
    env.dispatcher.run()
    return task.result()


def test_it_is_a_registered_pykka_actor_with_no_thread(env, log):
    threads = threading.active_count()
    ref = Counter.start(env, log)
    assert isinstance(ref, pykka.ActorRef)
    assert pykka.ActorRegistry.get_by_class(Counter) == [ref]
    assert (threading.active_count(), log) == (threads, ["start"])


def test_tell_is_queued_and_delivered_in_order(env, counter, log):
    for amount in (3, 1, 2):
        counter.tell(amount)
    assert log == ["start"]
    env.dispatcher.run()
    assert log == ["start", 3, 1, 2]


def test_ask_waits_its_turn_and_returns_the_reply(counter):
    counter.tell(1)
    assert counter.ask(2) == 3


def test_futures_can_be_gathered_and_mapped(counter):
    futures = [counter.ask(amount, block=False) for amount in (1, 2, 3)]
    assert futures[2].map(str).get() == "6"
    assert pykka.get_all(futures) == [1, 3, 6]


def test_ask_moves_the_clock_only_as_far_as_its_answer(env, counter):
    env.inbox("Counter").stall(5_000_000)
    env.dispatcher.schedule(9_000_000, 0, lambda _: None)
    assert (counter.ask(1), env.dispatcher.now) == (1, 5_000_000)


def test_an_ask_times_out_in_virtual_time(env, counter):
    env.inbox("Counter").stall(3600_000_000)
    future = counter.ask(1, block=False)
    with pytest.raises(pykka.Timeout):
        future.get(timeout=3599)
    assert future.get(timeout=3600) == 1


def test_an_ask_that_can_never_be_answered_does_not_hang(env, counter):
    env.inbox("Counter").hold()
    with pytest.raises(pykka.Timeout):
        counter.ask(1)


def test_an_awaited_ask_leaves_the_loop_free(env, counter, log):
    async def meanwhile():
        await asyncio.sleep(1)
        log.append("meanwhile")

    async def main():
        env.inbox("Counter").stall(2_000_000)
        return await asyncio.gather(counter.ask(7, block=False), meanwhile())

    assert inside(env, main()) == [7, None]
    assert log == ["start", "meanwhile", 7]


def test_an_awaited_ask_can_time_out_or_raise(env, counter):
    async def main():
        with pytest.raises(KeyError):
            await counter.ask(KeyError(), block=False)
        env.inbox("Counter").stall(5_000_000)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(counter.ask(1, block=False), 2)
        return asyncio.get_running_loop().time()

    assert inside(env, main()) == 2


def test_blocking_inside_the_simulation_is_refused(env, counter):
    async def main():
        counter.ask(1)

    with pytest.raises(SimulationError, match="await"):
        inside(env, main())


def test_an_error_in_an_ask_goes_to_the_asker_and_the_actor_lives(counter):
    with pytest.raises(KeyError):
        counter.ask(KeyError())
    assert counter.ask(1) == 1


def test_an_error_in_a_tell_ends_the_run_with_its_cause(env, counter, log):
    error = KeyError("boom")
    counter.tell(error)
    with pytest.raises(ActorError, match="Counter") as caught:
        env.dispatcher.run()
    assert caught.value.__cause__ is error
    assert (log, counter.is_alive()) == (["start", KeyError], False)
    assert pykka.ActorRegistry.get_by_class(Counter) == []


def test_an_error_in_on_start_is_a_failure(env, log):
    class Stillborn(Counter):
        def on_start(self):
            raise KeyError

    with pytest.raises(ActorError):
        Stillborn.start(env, log)
    assert (log, pykka.ActorRegistry.get_by_class(Stillborn)) == ([KeyError], [])


def test_stop_comes_after_what_was_queued_and_happens_once(env, counter, log):
    counter.tell(1)
    assert counter.stop() is True
    assert counter.stop() is False
    with pytest.raises(pykka.ActorDeadError):
        counter.tell(2)
    env.close()
    assert log == ["start", 1, "stop"]


def test_what_is_queued_behind_a_stop_is_not_handled(env, counter, log):
    counter.stop(block=False)
    counter.tell(1)
    late = counter.ask(2, block=False)
    with pytest.raises(pykka.ActorDeadError):
        late.get()
    assert log == ["start", "stop"]


def test_a_stop_can_be_awaited(env, counter, log):
    async def main():
        return await counter.stop(block=False)

    assert (inside(env, main()), log) == (True, ["start", "stop"])


def test_a_stop_can_be_awaited_behind_a_stall(env, counter, log):
    async def main():
        env.inbox("Counter").stall(1_000_000)
        return await counter.stop(block=False)

    assert (inside(env, main()), env.dispatcher.now) == (True, 1_000_000)


def test_an_actor_can_stop_itself(env, counter, log):
    counter.tell("retire")
    env.dispatcher.run()
    assert (counter.is_alive(), log) == (False, ["start", "stop"])


def test_a_proxy_calls_methods_and_reads_and_writes_attributes(counter):
    proxy = counter.proxy()
    proxy.total = 10
    assert proxy.add(5).get() == 15
    assert proxy.total.get() == 15


def test_the_registry_can_stop_an_actor(counter, log):
    gc.collect()  # simulations that other tests dropped
    assert pykka.ActorRegistry.stop_all() == [True]
    assert log == ["start", "stop"]


def test_on_receive_and_handlers_can_be_overridden(env, log):
    class Doubler(Counter):
        def add(self, amount):
            return super().add(2 * amount)

    class Plain(SimActor):
        def on_receive(self, message):
            return message.upper()

    assert (Doubler.start(env, log).ask(2), Plain.start(env).ask("a")) == (4, "A")


def test_a_message_with_no_handler_is_an_error_that_names_it(counter):
    with pytest.raises(SimulationError, match="Counter has no handler for float"):
        counter.ask(1.5)


def test_an_address_holds_one_actor_at_a_time(env, counter, log):
    with pytest.raises(SimulationError, match="already"):
        Counter.start(env, log)
    counter.stop()
    assert Counter.start(env, log).ask(1) == 1


def test_a_finished_simulation_leaves_nothing_behind():
    simulation = Simulation(load_scenario("rides"))
    assert len(pykka.ActorRegistry.get_all()) >= 4
    simulation.run()
    environment = weakref.ref(simulation.env)
    del simulation
    gc.collect()
    assert (pykka.ActorRegistry.get_all(), environment()) == ([], None)


def test_two_simulations_stepped_in_turn_do_not_meet():
    scenarios = [load_scenario(name) for name in ("executor-lost-reduce", "speculation")]
    alone = [Simulation(scenario).run() for scenario in scenarios]
    simulations = [Simulation(scenario) for scenario in scenarios]
    for time in range(0, 10_000_000, 300_000):
        for simulation in simulations:
            simulation.env.dispatcher.run(time)
    assert [simulation.run() for simulation in simulations] == alone
