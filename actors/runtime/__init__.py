"""pykka actors on asyncio, in virtual time. Nothing here knows how Spark schedules."""

from sparksim.actors.runtime.actor import SimActor, SimFuture, handles
from sparksim.actors.runtime.bus import ListenerBus
from sparksim.actors.runtime.dispatcher import ActorError, Dispatcher, Halt, Phase, SimulationError, Timer
from sparksim.actors.runtime.environment import Environment
from sparksim.actors.runtime.links import Gate, Link, WireLink
from sparksim.actors.runtime.ticker import Ticker

__all__ = [
    "ActorError",
    "Dispatcher",
    "Environment",
    "Gate",
    "Halt",
    "Link",
    "ListenerBus",
    "Phase",
    "SimActor",
    "SimFuture",
    "SimulationError",
    "Ticker",
    "Timer",
    "WireLink",
    "handles",
]
