"""pykka actors on asyncio, in virtual time. Nothing here knows how Spark schedules."""

from sparksim.actors.runtime.actor import SimActor as SimActor
from sparksim.actors.runtime.actor import handles as handles
from sparksim.actors.runtime.bus import ListenerBus as ListenerBus
from sparksim.actors.runtime.dispatcher import Dispatcher as Dispatcher
from sparksim.actors.runtime.environment import Environment as Environment
from sparksim.actors.runtime.gates import Gate as Gate
from sparksim.actors.runtime.refs import SimRef as SimRef
from sparksim.actors.runtime.ticker import Ticker as Ticker
from sparksim.actors.runtime.timers import Phase as Phase
from sparksim.actors.runtime.timers import Timer as Timer
