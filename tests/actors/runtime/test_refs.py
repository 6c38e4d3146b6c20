"""The references by which actors reach each other."""

import subprocess
import sys

import pykka
import pytest

from sparksim.actors.runtime.refs import QuickRef, ReentrantRef
from tests.actors.bench import Bench
from tests.actors.stub import Stub


@pytest.fixture
def env():
    return Bench().env


def test_all_of_pykkas_interface_works_on_one(env):
    ref = env.ref("test", "a")
    stub = Stub.at(env, "a", {str: str.upper})
    assert isinstance(ref, pykka.ActorRef)
    assert (ref.actor_class, ref.actor_urn, ref.is_alive()) == (Stub, stub.actor_urn, True)
    assert (ref.ask("now", timeout=1), ref.ask("later", block=False).get()) == ("NOW", "LATER")
    assert ref.proxy().received.get() == ["now", "later"]
    assert (ref.stop(), ref.is_alive()) == (True, False)


def test_a_reentrant_ask_comes_before_the_queue_and_a_tell_keeps_its_place_behind_it(env):
    back, plain = ReentrantRef("b", env.inbox("a")), env.ref("test", "a")
    a = Stub.at(env, "a", {int: env.ref("a", "b").ask, float: lambda _: plain.tell("told by the ask")})
    Stub.at(env, "b", {int: lambda _: (back.ask(0.5), back.tell("told after the ask"))})
    plain.tell(1)
    plain.tell("queued")
    env.dispatcher.run()
    assert a.received == [1, 0.5, "queued", "told by the ask", "told after the ask"]


def test_a_quick_tell_waits_only_while_the_queue_is_held(env):
    stub, ref = Stub.at(env, "a"), QuickRef("test", env.inbox("a"))
    ref.tell(1)
    env.inbox("a").stall(5)
    ref.tell(2)
    env.dispatcher.run(4)
    assert stub.received == [1]
    env.dispatcher.run()
    assert stub.received == [1, 2]


def test_mypy_holds_both_ends_of_an_ask_to_the_type_of_the_reply(tmp_path):
    pytest.importorskip("mypy")
    program = """
from sparksim import messages as m
from sparksim.actors import SimActor, handles

class Tracker(SimActor):
    @handles(m.GetEpoch)
    def right(self, _: m.GetEpoch) -> int:
        return self.ref("other").ask(m.GetEpoch())

    @handles(m.GetEpoch)  # wrong
    def answers_wrongly(self, _: m.GetEpoch) -> str:
        return self.ref("other").ask(m.GetEpoch())  # wrong
"""
    command = [sys.executable, "-m", "mypy", "--config-file=", "--follow-imports=silent", "-c", program]
    report = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path).stdout
    faulted = {int(line.split(":")[1]) for line in report.splitlines() if ": error:" in line}
    assert faulted == {number for number, line in enumerate(program.splitlines(), 1) if line.endswith("# wrong")}
