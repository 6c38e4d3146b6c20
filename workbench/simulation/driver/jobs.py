"""The driver program that a scenario's `jobs` describe."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Self

from sparksim import messages as m
from sparksim.actors import Environment, SparkContext
from sparksim.actors.runtime import Phase
from sparksim.policies import settings
from sparksim.scenario import Job
from sparksim.scenario.values import microseconds
from sparksim.simulation.driver.adaptive import AdaptivePlanner, Exchanges
from sparksim.simulation.driver.readiness import Readiness
from sparksim.support.forking import Copier


class ScriptedJob:
    """One entry of `jobs`. Repeats and adaptive execution make it several Spark jobs."""

    def __init__(self, job: Job, name: str, rdd: m.RDDNode, rank: int) -> None:
        self.job = job
        self.name = name
        self.rdd = rdd
        self.rank = rank
        self.properties = m.JobProperties(
            name=name, pool=job.pool, group=job.group, tags=job.tags, interrupt_on_cancel=job.interrupt_on_cancel
        )
        self.runs_left = job.repeat
        self.waits_for: dict[str, None] = {}
        self.followers: list[ScriptedJob] = []
        # The Spark jobs of the current run that have not ended.
        self.active: set[int] = set()
        self.taken_id: int | None = None  # for the next of them
        self.exchanges: Exchanges | None = None
        self.stopped_by: Callable[[int], None] | None = None
        self.ended = False

    def use_id(self) -> int | None:
        taken, self.taken_id = self.taken_id, None
        return taken

    def __fork__(self, copy: Copier) -> Self:
        return self if self.ended else copy.fields_of(self)


class JobScript:
    def __init__(self, env: Environment, context: SparkContext, readiness: Readiness) -> None:
        self._clock = env.dispatcher
        self._context = context
        self._readiness = readiness
        self._planner = AdaptivePlanner(env.conf, readiness) if env.conf[settings.ADAPTIVE] else None
        self.jobs: dict[str, ScriptedJob] = {}
        # Spark's id for each job that asked to be reported under another.
        self.labels: dict[int, int] = {}

    def add(self, jobs: list[tuple[Job, str, m.RDDNode]]) -> None:
        """Takes each job with its name and its RDD. They may wait for each other, or for jobs added before."""
        added = [ScriptedJob(*entry, Phase.JOB + len(self.jobs) + i) for i, entry in enumerate(jobs)]
        self.jobs |= {entry.name: entry for entry in added}
        for entry in added:
            entry.waits_for = {name: None for name in entry.job.after if not self.jobs[name].ended}
            for name in entry.waits_for:
                self.jobs[name].followers.append(entry)
            if not entry.waits_for:
                self._readiness.when_ready(partial(self._plan_first_run, entry))

    def cancel(self, name: str) -> None:
        """Cancels the current run, with whatever an adaptive query has yet to submit."""
        self._stop(self.jobs[name], self._context.cancel_job)

    def _stop(self, entry: ScriptedJob, stop_job: Callable[[int], None]) -> None:
        entry.stopped_by = stop_job
        for job_id in sorted(entry.active):
            stop_job(job_id)

    def unsubmitted(self) -> Iterator[ScriptedJob]:
        """An entry for each run that has not begun."""
        for entry in self.jobs.values():
            yield from [entry] * entry.runs_left

    def _later(self, entry: ScriptedJob, step: Callable[[ScriptedJob], None], time: int = 0) -> None:
        self._clock.schedule(max(time, self._clock.now), entry.rank, step, entry)

    def _plan_first_run(self, entry: ScriptedJob) -> None:
        self._later(entry, self._run, max(self._clock.now, microseconds(entry.job.at)) + microseconds(entry.job.delay))

    def _run(self, entry: ScriptedJob) -> None:
        if entry.job.submit_time:
            entry.taken_id = self._context.take_job_id()
            self._later(entry, self._submit, self._clock.now + microseconds(entry.job.submit_time))
        else:
            self._submit(entry)

    def _submit(self, entry: ScriptedJob) -> None:
        entry.runs_left -= 1
        entry.stopped_by = None
        context = self._context
        for limit, stop_job in (entry.job.fail_after, context.abort_job), (entry.job.cancel_after, context.cancel_job):
            if limit is not None:
                due = self._clock.now + microseconds(limit)
                self._clock.schedule(due, Phase.FAULT, partial(self._stop_run, entry, stop_job), entry.runs_left)
        if self._planner and entry.job.partitions != ():
            needed = entry.rdd.stage_shuffles()
            entry.exchanges = Exchanges(
                self._planner, needed[0].rdd.stage_shuffles() if entry.job.map_stage else needed
            )
        self._advance(entry)

    def _stop_run(self, entry: ScriptedJob, stop_job: Callable[[int], None], runs_left: int) -> None:
        if entry.runs_left == runs_left and entry.active:
            self._stop(entry, stop_job)

    def _advance(self, entry: ScriptedJob) -> None:
        """Submits whatever can run next."""
        job, rdd, properties = entry.job, entry.rdd, entry.properties
        planner = self._planner if entry.exchanges else None
        if entry.exchanges:
            for shuffle in entry.exchanges.take_ready():
                listener = partial(self._ended, entry, shuffle.shuffle_id)
                entry.active.add(self._context.submit_map_stage(shuffle, properties, listener, entry.use_id()))
            if not entry.exchanges.done:
                return
            entry.exchanges = None
        listener = partial(self._ended, entry, None)
        if job.map_stage:
            shuffle = rdd.stage_shuffles()[0]
            job_id = self._context.submit_map_stage(
                planner.shuffle(shuffle) if planner else shuffle, properties, listener, entry.use_id()
            )
        else:
            rdd = planner.stage(rdd, may_coalesce=job.partitions is None) if planner else rdd
            action = m.Action(commit=job.commit, commit_time=microseconds(job.commit_time), result_size=job.result_size)
            job_id = self._context.submit_job(rdd, properties, listener, job.partitions, action, entry.use_id())
        entry.active.add(job_id)
        if job.id is not None and not self._planner:
            self.labels[job_id] = job.id

    def _ended(self, entry: ScriptedJob, shuffle_id: int | None, outcome: m.JobOutcome) -> None:
        self._later(entry, partial(self._carry_on, shuffle_id, outcome))

    def _carry_on(self, shuffle_id: int | None, outcome: m.JobOutcome, entry: ScriptedJob) -> None:
        entry.active.remove(outcome.job_id)
        if entry.exchanges and shuffle_id is not None:
            if outcome.status == "succeeded":
                entry.exchanges.finished(shuffle_id)
                self._advance(entry)
                if entry.stopped_by:
                    self._stop(entry, entry.stopped_by)
            else:  # the query fails, and takes its other stages with it
                entry.exchanges = None
                self.cancel(entry.name)
        if entry.active:
            return
        if entry.runs_left:
            self._run(entry)
            return
        entry.ended = True
        for follower in entry.followers:
            del follower.waits_for[entry.name]
            if not follower.waits_for:
                self._plan_first_run(follower)
