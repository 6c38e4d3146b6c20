"""Noticing a driver program that polls for a job which will never end."""

from sparksim.actors import Environment
from sparksim.messages import SECOND
from sparksim.simulation.recorder import Recorder
from sparksim.support.errors import SimulationError

# A program that sleeps may yet wake to add an executor, so no count proves that it polls in vain. These are far past
# what a program does on purpose while a job waits, and take seconds to reach.
MAX_IDLE_WAKES = 100_000
MAX_WAKES_IN_AN_INSTANT = 1_000_000


class PollingWatch:
    """Counts how often asyncio tasks have woken while a job was unfinished and got nowhere."""

    def __init__(self, env: Environment, recorder: Recorder) -> None:
        self._clock = env.dispatcher
        self._loop = env.dispatcher.loop
        self._recorder = recorder
        self._tasks_ended = self._now = -1
        self._idle_since = self._instant_since = 0

    def is_in_vain(self) -> bool:
        """Call it every so often. Whether Spark has long had nothing left to do about an unfinished job."""
        wakes = self._loop.wakes
        moved_on = self._recorder.tasks_ended != self._tasks_ended
        if moved_on or self._clock.now != self._now:
            self._instant_since = wakes
        if moved_on or not wakes or not self._loop.is_alone():
            self._idle_since = wakes
        self._tasks_ended, self._now = self._recorder.tasks_ended, self._clock.now
        idle = wakes - self._idle_since >= MAX_IDLE_WAKES
        if not idle and wakes - self._instant_since < MAX_WAKES_IN_AN_INSTANT:
            return False
        self._idle_since = self._instant_since = wakes
        if all(job.finished is not None for job in self._recorder.jobs.values()):
            return False
        if not idle:
            raise SimulationError(
                f"the driver program keeps the clock at {self._now / SECOND:g}s, so its job cannot end;"
                " await the job, or sleep for longer than 0"
            )
        return True
