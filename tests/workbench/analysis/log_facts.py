"""Holds sentences against a log's own JSON, without the reader or the analysis that wrote them."""

import json
import re
from collections import defaultdict
from itertools import takewhile
from statistics import median_low

import zstandard

from sparksim.support.wording import duration

TIME = r"\d[\d.]*(?:s|min|h)\b"
_CLOCKS = "Timestamp", "time", "Submission Time", "Completion Time", "Launch Time", "Finish Time"


class LogFacts:
    def __init__(self, path):
        with zstandard.open(path) if path.suffix == ".zstd" else path.open("rb") as stream:
            lines = stream.read().decode(errors="replace").splitlines()
        self.tasks, self.attempts, self.jobs, self.executors = {}, {}, defaultdict(dict), defaultdict(dict)
        self.stages, stamps, starts = set(), set(), []
        for event in (json.loads(line) for line in lines if line.endswith("}")):
            kind = event["Event"].removeprefix("SparkListener")
            info = event.get("Task Info") or event.get("Stage Info") or event
            stamps.update(info[key] for key in _CLOCKS if info.get(key))
            if kind in ("TaskStart", "TaskEnd") and event.get("Task End Reason", {}).get("Reason") != "Resubmitted":
                stage = f"{event['Stage ID']}.{event.get('Stage Attempt ID', 0)}"
                outcome = event.get("Task End Reason", {}).get("Reason")
                self.tasks[info["Task ID"]] = info | {"stage": stage, "outcome": outcome}
                self.executors[info["Executor ID"]].setdefault("Host", info["Host"])
            elif kind in ("StageSubmitted", "StageCompleted"):
                label = f"{info['Stage ID']}.{info.get('Stage Attempt ID', 0)}"
                if "Completion Time" not in self.attempts.get(label, ()):  # a cancellation can complete it again
                    self.attempts[label] = info
                self.stages.add(info["Stage ID"])
            elif kind in ("JobStart", "JobEnd"):
                self.jobs[event["Job ID"]] |= event
                self.stages.update(event.get("Stage IDs", ()))
            elif kind == "ExecutorAdded":
                self.executors[event["Executor ID"]] |= event["Executor Info"] | {"added": event["Timestamp"]}
            elif kind == "ExecutorRemoved" and event["Executor ID"] in self.executors:
                self.executors[event["Executor ID"]].setdefault("removed", event["Timestamp"])
            elif kind == "ApplicationStart":
                starts.append(event["Timestamp"])
        self.start = starts[0]
        self.moments = {self.at(stamp) for stamp in stamps}
        self.checked = set()

    def at(self, stamp):
        return duration((stamp - self.start) / 1000)

    def took(self, task):
        return duration((task["Finish Time"] - task["Launch Time"]) / 1000)

    def check(self, line):
        line = re.sub(r"((?:[Ss]tage|[Jj]ob) [\d.]+) \((?:[^()]|\(\))*\)", r"\1", line)  # names have tests of their own
        for name, pattern in _CLAIMS.items():
            for found in re.findall(pattern, line):
                self.checked.add(name)
                assert getattr(self, name)(*[found] if isinstance(found, str) else found), f"{name}: {line}"

    def task_exists(self, task):
        return int(task) in self.tasks

    def stage_exists(self, stage):
        return stage in self.attempts if "." in stage else int(stage) in self.stages

    def job_exists(self, job):
        return int(job) in self.jobs

    def executors_exist(self, names):
        return set(re.split(", | and ", re.sub(r" and [\d,]+ more", "", names))) <= self.executors.keys()

    def moment_is_logged(self, moment):
        return moment in self.moments

    def task_in_stage(self, task, stage):
        return self.tasks[int(task)]["stage"] == stage

    def task_started(self, task, partition, stage, moment, executor, locality):
        info = self.tasks[int(task)]
        logged = info["stage"], self.at(info["Launch Time"]), info["Executor ID"], info["Locality"]
        number = info["Index"] if "index" in partition else info.get("Partition ID", info["Index"])
        return logged == (stage, moment, executor, locality) and str(number) == partition.split()[-1]

    def task_ended(self, task, moment, outcome):
        info = self.tasks[int(task)]
        return (self.at(info["Finish Time"]), info["outcome"]) == (moment, outcome)

    def task_ran(self, task, took, executor):
        info = self.tasks[int(task)]
        return (self.took(info), info["Executor ID"]) == (took, executor)

    def task_outcome(self, task, outcome):
        return self.tasks[int(task)]["outcome"] == outcome

    def median(self, stage, took):
        done = (t for t in self.tasks.values() if t["stage"].startswith(f"{stage}.") and t["outcome"] == "Success")
        return took == duration(median_low(t["Finish Time"] - t["Launch Time"] for t in done) / 1000)

    def _copies(self, task):
        own = self.tasks[int(task)]
        alike = (t for t in self.tasks.values() if (t["stage"], t["Index"]) == (own["stage"], own["Index"]))
        later = sorted((t for t in alike if t["Task ID"] > own["Task ID"]), key=lambda t: t["Task ID"])
        return list(takewhile(lambda t: t.get("Speculative"), later))

    def copy_launched(self, task, executor, moment):
        return (executor, moment) in [(t["Executor ID"], self.at(t["Launch Time"])) for t in self._copies(task)]

    def no_copy(self, task):
        return not self._copies(task)

    def stage_submitted(self, stage, moment, tasks):
        info = self.attempts[stage]
        return self.at(info["Submission Time"]) == moment and f"{info['Number of Tasks']:,}" == tasks

    def stage_ended(self, stage, outcome, moment):
        info = self.attempts[stage]
        return self.at(info["Completion Time"]) == moment and ("Failure Reason" in info) == (outcome == "failed")

    def stage_never_ran(self, stage):
        return not any(label.startswith(f"{stage}.") for label in self.attempts)

    def job_ran(self, job, submitted, outcome, ended):
        info = self.jobs[int(job)]
        logged = self.at(info["Submission Time"]), self.at(info["Completion Time"]), info["Job Result"]["Result"]
        return logged == (submitted, ended, "JobSucceeded" if outcome == "succeeded" else "JobFailed")

    def executor_on_host(self, executor, host):
        return self.executors[executor]["Host"] == host

    def executor_joined(self, executor, moment, tasks):
        ran = sum(task["Executor ID"] == executor for task in self.tasks.values())
        added = self.executors[executor].get("added")
        return f"{ran:,}" == tasks and (added is None or self.at(added) == moment)

    def executor_removed(self, executor, moment):
        return self.at(self.executors[executor]["removed"]) == moment

    def task_was_running(self, since, until, task):
        info = self.tasks[int(task)]
        ended = info["Finish Time"] or float("inf")
        return _stamp(since, 1) >= info["Launch Time"] - self.start and _stamp(until, -1) <= ended - self.start


def _stamp(text, rounding):
    """The latest or the earliest millisecond that is written like this."""
    number, unit = re.fullmatch(r"([\d.]+)(\w+)", text).groups()
    size = {"s": 1000, "min": 60_000, "h": 3_600_000}[unit]
    return float(number) * size + rounding * (0.5 if unit == "s" else size / 20)


_CLAIMS = {
    "task_exists": r"\b[Tt]ask (\d+)\b(?![.,]?\d|s|min|h)",
    "stage_exists": r"\b(?:[Ss]tages?|attempt) (\d+(?:\.\d+)?)\b(?![.\d]*(?:s|min|h)\b)",
    "job_exists": r"\b[Jj]ob[ -](\d+)",
    "executors_exist": r"\b[Ee]xecutors? (\d+(?:, \d+)*(?: and [\d,]+ more| and \d+)?)",
    "moment_is_logged": rf"\bat ({TIME})",
    "task_in_stage": r"[Tt]ask (\d+) of stage ([\d.]*\d)",
    "task_started": (
        rf"Task (\d+) (is partition \d+|has index \d+) \w+ stage ([\d.]+)\. It started at ({TIME}) on executor (\S+) "
        r"\((\w+)\)"
    ),
    "task_ended": rf"^Task (\d+) .*?, and ended at ({TIME}) with (\w+)",
    "task_ran": rf"Task (\d+) of stage [\d.]+ ran for ({TIME}) on executor ([^\s,]+)",
    "task_outcome": r"task (\d+) ended with (\w+)",
    "median": rf"of stage (\d+)\.\d+ ran for [^|]* median task for ({TIME})",
    "copy_launched": rf"launched a copy of task (\d+) on executor (\S+) at ({TIME})",
    "no_copy": r"launched no copy of task (\d+)",
    "stage_submitted": rf"Stage ([\d.]+) was submitted at ({TIME}) with ([\d,]+) task",
    "stage_ended": rf"Stage ([\d.]+) was submitted [^|]*, and (failed|succeeded) at ({TIME})",
    "stage_never_ran": r"Stage (\d+) never ran",
    "job_ran": rf"Job (\d+) was submitted at ({TIME}), and (\w+)[ a-z]* at ({TIME})",
    "executor_on_host": r"Executor (\S+) on (\S+)",
    "executor_joined": rf"Executor (\S+) on \S+ joined at ({TIME}) with [^|]* It ran ([\d,]+) task",
    "executor_removed": rf"Executor (\S+) on (?:[^|]* was removed|.* removed it) at ({TIME})",
    "task_was_running": rf"From ({TIME}) to ({TIME}), while task (\d+) ran",
}
