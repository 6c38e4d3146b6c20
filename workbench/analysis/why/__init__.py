"""Answers, in a few plain lines, that name the component which decided."""

from collections.abc import Collection, Iterator

from sparksim.analysis.breakdown import Breakdown, Cause, Step, total
from sparksim.analysis.findings import of_stage
from sparksim.analysis.history import History
from sparksim.analysis.why.executors import why_executor
from sparksim.analysis.why.jobs import job_outcome, next_job, why_not_started
from sparksim.analysis.why.resources import why_few_slots
from sparksim.analysis.why.speculation import why_speculation
from sparksim.analysis.why.stages import why_again, why_stage
from sparksim.analysis.why.tasks import why_failed, why_slow, why_task
from sparksim.analysis.why.waits import why_waited
from sparksim.analysis.words import causes, span, task_name
from sparksim.simulation.result import JobRow, Result
from sparksim.support.errors import InputError, quoted, suggest
from sparksim.support.wording import plural

_MOST_NAMESAKES = 3


class Why:
    """Each method takes an id as results show it, and raises InputError if the run has no such thing.

    A `caveat` ends each answer. It is for a simulated run that could be taken for a recorded one.
    """

    def __init__(self, history: History, breakdown: Breakdown, result: Result, caveat: str | None = None) -> None:
        self._caveat = [caveat] if caveat else []
        self._history = history
        self._breakdown = breakdown
        self._result = result

    def task(self, task_id: int) -> list[str]:
        launches = self._history.launches
        if task_id not in launches:
            raise InputError(f"this run has no task {task_id}; {_range(launches)}")
        return [*why_task(self._history, self._breakdown, launches[task_id]), *self._caveat]

    def stage(self, stage: int | str) -> list[str]:
        """An id, an attempt such as "1.0", or the name of the RDD in which a stage ends."""
        history, name = self._history, str(stage).strip()
        attempt = next((each for each in history.attempts.values() if each.label == name), None)
        found = [
            each for id_, each in history.stages.items() if str(id_) == name or (attempt and attempt.stage_id == id_)
        ]
        found = found or [each for each in history.stages.values() if each.info.rdd.name == name]
        if not found:
            names = (each.info.rdd.name for each in history.stages.values())
            mend = _range(history.stages) if name.replace(".", "").isdecimal() else suggest(name, names)
            raise InputError(f"this run has no {'stage attempt' if '.' in name else 'stage'} {quoted(stage)}; {mend}")
        lines: list[str] = []
        for each in found[:_MOST_NAMESAKES]:
            lines += [*why_stage(history, self._breakdown, each, attempt), *of_stage(history, self._breakdown, each)]
        return lines + _more(found, "stage") + self._caveat

    def executor(self, executor_id: int | str) -> list[str]:
        executors, name = self._history.executors, str(executor_id).strip()
        if name not in executors:
            raise InputError(f"this run has no executor {quoted(name)}; {suggest(name, executors)}")
        return [*why_executor(self._history, self._breakdown, executors[name]), *self._caveat]

    def job(self, job: int | str) -> list[str]:
        """An id or a name."""
        rows, name = self._result.jobs, str(job).strip()
        found = [row for row in rows if str(row.id) == name] or [row for row in rows if row.name == name]
        if not found:
            ids = [row.id for row in rows if row.id is not None]
            mend = _range(ids) if name.isdecimal() else suggest(name, (row.name for row in rows))
            raise InputError(f"this run has no job {quoted(job)}; {mend}")
        jobs = {self._history.job_label(job_id): each for job_id, each in self._history.jobs.items()}
        lines = []
        for row in found[:_MOST_NAMESAKES]:
            lines.append(self.outcome(row))
            if row.id is not None and (steps := self._breakdown.of_job(jobs[row.id])):
                shares = total(steps)
                cause = shares.most_common(1)[0][0]
                lines.append(f"Its {span(shares.total())} went to: {causes(shares)}.")
                lines += self.step(max(steps, key=lambda step: step.shares[cause]), cause)
        return lines + _more(found, "job") + self._caveat

    def outcome(self, job: JobRow) -> str:
        return job_outcome(self._history, job)

    def step(self, step: Step, cause: Cause) -> Iterator[str]:
        """What lay behind this cause in one step of a critical path."""
        history, breakdown = self._history, self._breakdown
        since, until, kind, attempt, launch, job = step.leg
        when = f"from {span(since)} to {span(until)}"
        if job is None:
            yield f"No job was running {when}: the driver program was doing something else.{next_job(history, until)}"
        elif attempt is None:
            yield from why_not_started(job)
            if kind != "barrier_check":
                yield f"DAGScheduler: had submitted no stage of job {job.name} {when}."
        elif kind == "driver":
            yield f"DAGScheduler: was preparing stage {attempt.label}, or had yet to hear of its end, {when}."
        elif kind == "resubmission":
            yield f"DAGScheduler: let failures gather {when}, before it resubmitted stage {attempt.stage_id}."
        elif cause is Cause.RECOMPUTATION and any(each.redo for each in attempt.launches):
            yield from why_again(history, breakdown, attempt)
        elif launch is None or kind == "waiting":
            who = task_name(launch).capitalize() if launch else f"Stage {attempt.label}"
            yield f"{who} waited {when}: {causes(step.shares)}."
            yield from why_waited(history, breakdown, attempt, since, until, brief=history.is_recorded)
        elif cause is Cause.DRIVER_PAUSES:
            yield f"TaskScheduler: could not hear of the end of {task_name(launch)} {when}, as the driver was stalled."
        elif cause is Cause.RETRIES:
            yield from why_failed(history, launch)
        elif cause is Cause.STRAGGLERS_OR_SKEW:
            yield why_slow(history, breakdown, launch.original)
            yield from why_speculation(history, launch.original)
        else:
            use = breakdown.occupancy.of(attempt)
            moments = [since, *use.busy.changes(since, until), *use.slots.changes(since, until)]
            free = min(moments, key=lambda time: use.busy.at(time) - use.slots.at(time))
            stage = f"Stage {history.attempt_title(attempt)} has {plural(attempt.info.tasks, 'task')}"
            if cause is Cause.TOO_FEW_TASKS:
                idle = f"{use.slots.at(free) - use.busy.at(free):,} of {plural(use.slots.at(free), 'slot')}"
                yield f"{stage}. {when.capitalize()}, while task {launch.task.task_id} ran, up to {idle} stood free."
            else:
                part = f" for {span(step.shares[cause])}" if step.shares[cause] < step.length else ""
                yield f"{stage}. {when.capitalize()}, while task {launch.task.task_id} ran, the cluster was full{part}."
                yield from why_few_slots(history, attempt, history.executors[launch.task.executor_id])


def _range(ids: Collection[int]) -> str:
    return f"its ids go from {min(ids)} to {max(ids)}" if ids else "it has none"


def _more(found: Collection[object], noun: str) -> list[str]:
    extra = len(found) - _MOST_NAMESAKES
    return [f"That name fits {plural(extra, f'more {noun}')}; ask for one by its id."] if extra > 0 else []
