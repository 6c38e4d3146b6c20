"""pykka actors on asyncio, in virtual time. Nothing here knows how Spark schedules."""

from sparksim.actors.runtime.actor import SimActor, SimFuture, handles
from sparksim.actors.runtime.bus import ListenerBus
from sparksim.actors.runtime.dispatcher import Dispatcher, Phase, Timer
from sparksim.actors.runtime.environment import Environment
from sparksim.actors.runtime.links import Gate, Link, WireLink
from sparksim.actors.runtime.ticker import Ticker

__all__ = [
    "Dispatcher",
    "Environment",
    "Gate",
    "Link",
    "ListenerBus",
    "Phase",
    "SimActor",
    "SimFuture",
    "Ticker",
    "Timer",
    "WireLink",
    "handles",
]
