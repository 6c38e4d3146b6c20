"""Folds Spark's JSON listener events into a Recording, and knows how the versions and vendors differ.

A handler that meets a missing or mistyped field raises before it changes anything, and the line counts as damaged.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from sys import intern
from typing import Any

from sparksim.eventlog import gaps, limits
from sparksim.eventlog.call_sites import call_site
from sparksim.eventlog.dropped import Dropped
from sparksim.eventlog.limits import LogError
from sparksim.eventlog.naming import NameReader
from sparksim.eventlog.plans import PlanReader, origin_of
from sparksim.eventlog.properties import is_resource, modelled_settings, partition_settings, resource_requests
from sparksim.eventlog.recording import (
    DSTREAMS,
    Batch,
    LogExclusion,
    LogExecutor,
    LogJob,
    LogProfile,
    LogRdd,
    LogStage,
    Recording,
    Removal,
    StageAttempt,
    Task,
)
from sparksim.policies.versions import release_of
from sparksim.support.errors import some

Json = dict[str, Any]

# Our own exports carry two things that Spark has no event for. Spark passes over events that it does not know.
SIMULATION_EVENT = "sparksim.Simulation"

_LOCALITIES = {name: name for name in ("PROCESS_LOCAL", "NODE_LOCAL", "NO_PREF", "RACK_LOCAL", "ANY")}
_LOCAL_MASTER = re.compile(r"local(\[(\d{1,6}|\*)(\s*,\s*\d{1,6})?\])?")
_REMOVALS = {  # the reason is free text, from whichever cluster manager
    Removal.SILENT: r"heartbeat timed out",
    Removal.RELEASED: r"killed by driver|explicit termination|autoscal",
    Removal.PREEMPTED: r"preempt|decommission|spot|evict|worker lost|lost\W? node|deleted by a user or the framework",
}
_EXIT = r"exit(?:ed with)? (?:code|status)(?::| is)? "
# The JVM's heap, a pod's limit, and a YARN container's.
_OUT_OF_MEMORY = (
    rf"{_EXIT}(?:52|-103|-104)\b|OOMKilled|out ?of ?memory|(?:exceeding|beyond) [\w' ]{{0,16}}memory'? limit"
)
_EXCLUSIONS = [  # from 3.1 Spark logs each under both its names
    f"org.apache.spark.scheduler.SparkListener{what}{how}"
    for what in ("Executor", "Node")
    for how in ("Excluded", "ExcludedForStage", "Unexcluded", "Blacklisted", "BlacklistedForStage", "Unblacklisted")
]
_RDD_BLOCK = re.compile(r"rdd_(\d{1,10})_(\d{1,10})")
_CANCELLED = re.compile(r"(\[\w+\] )?Job \d+ cancelled")
_MIDDLE_PART = (
    "this is a later part of a rolling event log, and only the first describes the application; "
    "name the directory or zip that holds all the parts"
)


class EventReader:
    def __init__(self, recording: Recording, *, names: bool = False) -> None:
        self.log = recording
        self._introduced = False  # by an event that only the start of a log has
        self._now = 0  # the latest time seen, for events that carry none
        self._rdds: dict[LogRdd, LogRdd] = {}  # every job lists its whole lineage again, so equal ones are shared
        self.dropped = Dropped()
        self._early_ends: dict[int, Json] = {}  # of jobs with no start
        self._jobless_stages: dict[int, Json] = {}  # their properties, which are their job's
        self._stray_tasks: dict[int, Task] = {}  # whose stage has not been described yet
        self._map_stages: set[int] = set()
        self._groups: dict[str, str] = {}
        self._undated_jobs: list[LogJob] = []
        self._unlinked_stages: set[int] = set()
        self._block_managers: dict[str, int] = {}  # when each executor's registered
        self._names = NameReader(free_text=names)
        self._plans = PlanReader(self._names.plan)

    def handlers(self) -> dict[str, Callable[[Json], object]]:
        return {
            "SparkListenerLogStart": self._log_start,
            "DBCEventLoggingListenerMetadata": self._log_start,
            "SparkListenerEnvironmentUpdate": self._environment,
            "SparkListenerApplicationStart": self._application_start,
            "SparkListenerApplicationEnd": self._application_end,
            "SparkListenerResourceProfileAdded": self._profile_added,
            "SparkListenerBlockManagerAdded": self._block_manager_added,
            "SparkListenerBlockUpdated": self._block_updated,
            "SparkListenerExecutorAdded": self._executor_added,
            "SparkListenerExecutorRemoved": self._executor_removed,
            "SparkListenerJobStart": self._job_start,
            "SparkListenerJobEnd": self._job_end,
            "SparkListenerStageSubmitted": self._stage_submitted,
            "SparkListenerStageCompleted": self._stage_completed,
            "SparkListenerTaskStart": self._task_start,
            "SparkListenerTaskEnd": self._task_end,
            "SparkListenerUnpersistRDD": self._unpersist,
            "org.apache.spark.sql.streaming.StreamingQueryListener$QueryProgressEvent": self._query_progress,
            **self._plans.handlers(),
            SIMULATION_EVENT: self._simulation,
            **dict.fromkeys(_EXCLUSIONS, self._exclusion),
        }

    def finish(self) -> None:
        log = self.log
        if not self._introduced:
            raise LogError(_MIDDLE_PART if self._now or self._stray_tasks else "it holds none of Spark's own events")
        log.names_parents = len(self._unlinked_stages) < len(log.stages)
        self._adopt_strays()
        self._plans.finish()
        gaps.date_jobs(log, self._undated_jobs)
        gaps.link_stages(log, self._unlinked_stages)
        gaps.end_jobs(log, self.dropped, self._now)
        gaps.match_profiles(log)
        log.names = self._names.finish(log)
        gaps.add_executors(log, self.dropped, self._block_managers)
        if not log.lists_settings:
            log.guesses.append("The log does not list its settings, so it is taken to have run with the defaults.")
        times = [job.submitted for job in log.jobs.values()] + [each.added for each in log.executors.values()]
        log.started = min([log.started, *times] if log.started else times, default=0)
        if unfinished := [job.id for job in log.jobs.values() if job.finished is None]:
            log.notes.append(f"The log is unfinished: it has no end for {_jobs(unfinished)}.")
        elif log.ended is None:
            log.notes.append("The log is unfinished: the application has no end, though every job in it has.")

    def _adopt_strays(self) -> None:
        """Gives tasks the stage that was described only at its end, and stages the job whose start was dropped."""
        log = self.log
        for task in self._stray_tasks.values():
            if task.stage in log.stages:
                self._add_task(task)
            else:
                self.dropped.stray_tasks += 1
        if self._stray_tasks:
            log.tasks = dict(sorted(log.tasks.items()))
        for stage in self._map_stages & log.stages.keys():
            log.stages[stage].writes_shuffle = True
        for job, submitted, stages in gaps.unstarted_jobs(log):
            properties = self._jobless_stages.get(stages[-1])
            self._job_start(
                {"Job ID": job, "Submission Time": submitted, "Stage IDs": stages, "Properties": properties}
            )
            self.dropped.job_starts.add(job)
        for job, event in list(self._early_ends.items()):
            self._job_end(event)
            self.dropped.job_starts.add(job)

    def _log_start(self, event: Json) -> None:
        if not self._introduced and event.get("Rollover Number", 0) != 0:
            raise LogError(_MIDDLE_PART)
        if version := re.match(r"(\d{1,2}\.\d{1,2})(\.\d{1,2})?", event.get("Spark Version", "")):
            self.log.version, self.log.release = version[1], release_of(version[0])
        self._introduced = True

    def _environment(self, event: Json) -> None:
        conf = {key: value for key, value in dict(event["Spark Properties"]).items() if isinstance(value, str)}
        self.log.master = _master_kind(conf.get("spark.master", ""))
        self.log.conf = modelled_settings(conf, self.log.release, self.log.notes)
        self._introduced = self.log.lists_settings = True

    def _simulation(self, event: Json) -> None:
        self.log.seed, self.log.pools = int(event["Seed"]), event["Pools"]

    def _application_start(self, event: Json) -> None:
        started = _count(event["Timestamp"])
        if self.log.started and self.log.jobs:
            raise LogError("it holds more than one application; split it, and name one")
        self.log.started = started
        self._introduced = True

    def _application_end(self, event: Json) -> None:
        self.log.ended = self._time(event["Timestamp"])

    def _profile_added(self, event: Json) -> None:
        task, executor = (resource_requests(event[f"{side} Resource Requests"]) for side in ("Task", "Executor"))
        if number := _count(event["Resource Profile Id"]):
            self.log.profiles.setdefault(number, LogProfile(task, {name: int(n) for name, n in executor.items()}))

    def _block_manager_added(self, event: Json) -> None:
        executor, memory = event["Block Manager ID"]["Executor ID"], _metric(event, "Maximum Memory")
        if "Timestamp" in event:  # from 1.2
            self._block_managers.setdefault(executor, _count(event["Timestamp"]))
        self.log.storage_memory[executor] = memory

    def _block_updated(self, event: Json) -> None:
        info = event["Block Updated Info"]
        self._note_block(info["Block ID"], _metric(info, "Memory Size"))

    def _note_block(self, name: str, size: int) -> None:
        if size and (block := _RDD_BLOCK.fullmatch(name)):
            self.log.block_sizes.setdefault(int(block[1]), {})[int(block[2])] = size

    def _executor_added(self, event: Json) -> None:
        info = event["Executor Info"]
        executor = LogExecutor(
            id=intern(event["Executor ID"]),
            host=intern(info["Host"]),
            cores=_count(info["Total Cores"]),
            added=self._time(event["Timestamp"]),
            requested=_count(info.get("Request Time") or 0) or None,
            profile=_count(info.get("Resource Profile Id", 0)),
            resources={
                k: len(each["addresses"]) for k, each in (info.get("Resources") or {}).items() if is_resource(k)
            },
        )
        self.log.executors.setdefault(executor.id, executor)

    def _executor_removed(self, event: Json) -> None:
        reason = event.get("Removed Reason") or ""
        removal = next((kind for kind, words in _REMOVALS.items() if re.search(words, reason, re.I)), Removal.LOST)
        memory = None
        if re.search(_OUT_OF_MEMORY, reason, re.I):
            removal, memory = Removal.LOST, "out of memory"
        elif removal is Removal.LOST and re.search(rf"{_EXIT}137\b", reason, re.I):  # any SIGKILL gives this code
            memory = "exit code 137, most often for want of memory"
        removed = self._time(event["Timestamp"])
        executor = self.log.executors.get(event["Executor ID"])
        if executor and executor.removed is None:
            executor.removed, executor.removal, executor.memory = max(removed, executor.added), removal, memory
            executor.decommissioned = "decommission" in reason.lower()
        elif executor and (executor.removal, removal) == (Removal.RELEASED, Removal.SILENT):
            executor.removal = removal  # Kubernetes logs the driver's kill first, and then why (BE-7)

    def _job_start(self, event: Json) -> None:
        if not self._introduced:
            raise LogError(_MIDDLE_PART)
        properties = event.get("Properties") or {}
        if group := _text(properties.get("spark.jobGroup.id")):  # free text, of which only the identity matters
            group = self._groups.setdefault(group, f"group-{len(self._groups) + 1}")
        job = LogJob(
            id=_count(event["Job ID"]),
            submitted=self._time(event.get("Submission Time", self._now or self.log.started)),
            stages=tuple(sorted({_count(stage) for stage in event["Stage IDs"]})),
            pool=_text(properties.get("spark.scheduler.pool")),
            group=group,
            query=_text(properties.get("spark.sql.execution.id")),
            interrupt_on_cancel=properties.get("spark.job.interruptOnCancel") == "true",
            batch=_batch(properties),
            conf=partition_settings(properties, self.log.release),
        )
        for info in event.get("Stage Infos", ()):
            self._stage(info)
        self.log.jobs.setdefault(job.id, job)
        self._names.job(job.id, properties)
        if "Submission Time" not in event:
            self._undated_jobs.append(job)

    def _job_end(self, event: Json) -> None:
        job_id, result = _count(event["Job ID"]), event["Job Result"]
        succeeded = result["Result"] == "JobSucceeded"
        cancelled = not succeeded and _CANCELLED.match(result.get("Exception", {}).get("Message") or "")
        finished = self._time(event.get("Completion Time", self._now))
        if (job := self.log.jobs.get(job_id)) is None:
            self._early_ends.setdefault(job_id, event)
        elif job.finished is None:  # a map-stage job can end twice (DAG-23)
            job.finished = max(finished, job.submitted)
            job.status = "succeeded" if succeeded else "cancelled" if cancelled else "failed"

    def _stage(self, info: Json) -> LogStage:
        stage_id = _count(info["Stage ID"])
        if stage := self.log.stages.get(stage_id):
            return stage
        rdds = info["RDD Info"]
        rdds = [rdds] if isinstance(rdds, dict) else rdds
        stage = self.log.stages[stage_id] = LogStage(
            id=stage_id,
            call_site=call_site(info.get("Stage Name"), info.get("Details")),
            rdds=tuple(self._rdd(rdd) for rdd in rdds),
            parents=tuple(sorted({_count(parent) for parent in info.get("Parent IDs", ())})),
            task_count=_task_count(info["Number of Tasks"]),
            barrier=any(rdd.get("Barrier") for rdd in rdds),
            indeterminate=bool(rdds) and rdds[0].get("DeterministicLevel") == "INDETERMINATE",
            profile=_count(info.get("Resource Profile Id", 0)),
            origin=origin_of(rdds),
        )
        if "Parent IDs" not in info:
            self._unlinked_stages.add(stage_id)
        self._names.stage(stage, info)
        return stage

    def _rdd(self, info: Json) -> LogRdd:
        level = info.get("Storage Level", {})
        rdd = LogRdd(
            id=_count(info["RDD ID"]),
            parents=tuple(map(_count, info.get("Parent IDs", ()))),
            partitions=_count(info["Number of Partitions"]),
            cached=bool(level.get("Use Memory") or level.get("Use Disk")),
            on_disk=bool(level.get("Use Disk")),
            cogroup=info.get("Name") in ("CoGroupedRDD", "SubtractedRDD"),
        )
        return self._rdds.setdefault(rdd, rdd)

    def _stage_submitted(self, event: Json) -> None:
        info = event["Stage Info"]
        if info["Stage ID"] not in self.log.stages:
            self._jobless_stages[info["Stage ID"]] = dict(event.get("Properties") or {})
        self._attempt(info)

    def _stage_completed(self, event: Json) -> None:
        info = event["Stage Info"]
        finished = self._time(info.get("Completion Time", self._now))
        stage = self._stage(info)
        # Spark announces no attempt that it has no tasks for, or that it aborts while it is still preparing it.
        if not stage.attempts and stage.task_count and "Failure Reason" not in info:
            self.dropped.stage_starts.add(stage.id)
        attempt = self._attempt(info)
        self._plans.stage_completed(stage, info)
        self._names.stage_completed(stage, info)
        self.dropped.task_ids_unused += "Failed to serialize task" in (info.get("Failure Reason") or "")
        if attempt.finished is None:  # a cancellation can complete an attempt again (CAN-2)
            attempt.finished, attempt.failed = finished, "Failure Reason" in info

    def _attempt(self, info: Json) -> StageAttempt:
        number, task_count = _count(info.get("Stage Attempt ID", 0)), _task_count(info["Number of Tasks"])
        submitted = self._time(info["Submission Time"]) if "Submission Time" in info else None
        attempt = self._stage(info).attempts.setdefault(number, StageAttempt(number, task_count, submitted))
        if attempt.submitted is None:  # 1.x logs it only on completion
            attempt.submitted = submitted
        return attempt

    def _task_start(self, event: Json) -> None:
        self._task(event)
        self.dropped.task_starts += 1

    def _task(self, event: Json) -> Task:
        info = event["Task Info"]
        if task := self.log.tasks.get(info["Task ID"]) or self._stray_tasks.get(info["Task ID"]):
            return task
        stage = self.log.stages.get(event["Stage ID"])
        partition, attempt = info.get("Partition ID", -1), event.get("Stage Attempt ID", 0)
        if attempt == -1:  # the DAGScheduler had already forgotten the stage when it heard of the launch
            attempt = max(stage.attempts, default=0) if stage else 0
        task = Task(
            id=_count(info["Task ID"]),
            stage=_count(event["Stage ID"]),
            stage_attempt=_count(attempt),
            index=_task_count(info["Index"]),
            partition=None if partition == -1 else _task_count(partition),
            attempt=_count(info.get("Attempt", 0)),
            executor=intern(info["Executor ID"]),
            host=intern(info["Host"]),
            locality=_LOCALITIES[info["Locality"]],
            speculative=bool(info.get("Speculative")),
            launched=self._time(info["Launch Time"]),
        )
        if len(self.log.tasks) + len(self._stray_tasks) == limits.MAX_TASKS:
            raise LogError(f"it has more than the limit of {limits.MAX_TASKS:,} tasks")
        if stage is None:
            self._stray_tasks[task.id] = task
        else:
            self._add_task(task)
        return task

    def _add_task(self, task: Task) -> None:
        stage = self.log.stages[task.stage]
        if task.stage_attempt not in stage.attempts:  # its StageSubmitted was dropped
            stage.attempts[task.stage_attempt] = StageAttempt(task.stage_attempt, stage.task_count, None)
            self.dropped.stage_starts.add(stage.id)
        task.stage = stage.id
        stage.attempts[task.stage_attempt].tasks.append(task)
        self.log.tasks[task.id] = task

    def _task_end(self, event: Json) -> None:
        reason, info = event["Task End Reason"], event["Task Info"]
        outcome = intern(reason["Reason"])
        if outcome == "Resubmitted":  # a second end for a task that succeeded, with the same times
            self.log.resubmitted.append(_count(info["Task ID"]))
            return
        finished, fetching = self._time(info["Finish Time"]), _count(info.get("Getting Result Time", 0))
        metrics = event.get("Task Metrics") or {}
        read, source = metrics.get("Shuffle Read Metrics") or {}, metrics.get("Input Metrics") or {}
        written = _metric(metrics.get("Shuffle Write Metrics") or {}, "Shuffle Bytes Written")
        rows_written = _metric(metrics.get("Shuffle Write Metrics") or {}, "Shuffle Records Written")
        fetched = _metric(read, "Remote Bytes Read") + _metric(read, "Local Bytes Read")
        records = _metric(read, "Total Records Read") + _metric(source, "Records Read")
        run_time = _metric(metrics, "Executor Run Time")
        deserialize_time = _metric(metrics, "Executor Deserialize Time")
        cpu_time = _metric(metrics, "Executor CPU Time") // 1_000_000 if "Executor CPU Time" in metrics else None
        fetch_wait, input_bytes = _metric(read, "Fetch Wait Time"), _metric(source, "Bytes Read")
        gc_time, spilled = _metric(metrics, "JVM GC Time"), _metric(metrics, "Memory Bytes Spilled")
        spilled_on_disk = _metric(metrics, "Disk Bytes Spilled")
        for block in metrics.get("Updated Blocks") or ():  # by default, only before 2.3
            self._note_block(block["Block ID"], _metric(block["Status"], "Memory Size"))
        task = self._task(event)
        if task.outcome is not None:
            return
        task.outcome, task.finished, task.fetching_result = outcome, max(finished, task.launched), fetching
        task.run_time, task.deserialize_time = run_time, deserialize_time
        task.cpu_time, task.fetch_wait = cpu_time, fetch_wait
        task.input_bytes, task.read_files = input_bytes, source.get("Data Read Method") == "Hadoop"
        task.shuffle_written, task.shuffle_read, task.records = written, fetched, records
        task.records_written = rows_written
        task.gc_time, task.spilled, task.spilled_on_disk = gc_time, spilled, spilled_on_disk
        task.out_of_memory = outcome == "ExceptionFailure" and _threw_out_of_memory(reason)
        if event.get("Task Type") == "ShuffleMapTask":
            self._map_stages.add(task.stage)
        if outcome == "ExecutorLostFailure":
            task.counts_as_failure = reason.get("Exit Caused By App") is not False
        elif outcome == "FetchFailed":
            task.fetch_source = _text((reason.get("Block Manager Address") or {}).get("Executor ID"))
            index = reason.get("Map Index", reason.get("Map ID"))  # the same thing before 3.0
            task.fetch_map = index if type(index) is int and index >= 0 else None
        else:
            task.counts_as_failure = outcome in ("ExceptionFailure", "TaskResultLost", "UnknownReason")

    def _exclusion(self, event: Json) -> None:
        attempt = (_count(event["stageId"]), _count(event["stageAttemptId"])) if "stageId" in event else None
        who = _text(event.get("executorId")), _text(event.get("hostId"))
        self.log.exclusions.append(LogExclusion(_count(event["time"]), *who, attempt, "Un" in event["Event"]))

    def _unpersist(self, event: Json) -> None:
        self.log.unpersisted.setdefault(_count(event["RDD ID"]), []).append(self._now)

    def _query_progress(self, event: Json) -> None:
        with suppress(ValueError, LookupError, TypeError):  # it only sharpens a guess, and some versions leave it bare
            progress = event["progress"]
            start = round(datetime.fromisoformat(progress["timestamp"]).timestamp() * 1000)
            end = start + _count(progress["durationMs"]["triggerExecution"])
            self.log.triggers.setdefault(progress["id"], []).append((start, end))

    def _time(self, value: object) -> int:
        time = _count(value)
        if time > self._now:
            self._now = time
        return time


def _count(value: object) -> int:
    if type(value) is int and value >= 0:
        return value
    if type(value) is float and value.is_integer() and 0 <= value < 2**63:  # as a JSON tool may rewrite it
        return int(value)
    raise ValueError("not a whole number")


def _task_count(value: object) -> int:
    if (count := _count(value)) > limits.MAX_TASKS:
        raise LogError(f"it has a stage of more than the limit of {limits.MAX_TASKS:,} tasks")
    return count


def _metric(metrics: Json, name: str) -> int:
    return max(0, int(metrics.get(name, 0)))


def _text(value: object) -> str | None:
    return intern(value) if isinstance(value, str) and value else None


def _threw_out_of_memory(reason: Json) -> bool:
    """Also as the cause of another exception, as in a write, and in a Python worker."""
    thrown = f"{reason.get('Class Name')}\n{reason.get('Full Stack Trace')}"
    return bool(re.search(r"^(Caused by: )?[\w.]*MemoryError\b", thrown, re.MULTILINE))


def _batch(properties: Json) -> Batch | None:
    query = _text(properties.get("sql.streaming.queryId"))
    number = _text(properties.get("streaming.sql.batchId" if query else "spark.streaming.internal.batchTime"))
    return Batch(query or DSTREAMS, int(number)) if number and number.isdecimal() else None


def _master_kind(master: str) -> str | None:
    if _LOCAL_MASTER.fullmatch(master):
        return master
    kinds = {"yarn": "yarn", "k8s://": "k8s", "spark://": "standalone", "local-cluster": "standalone"}
    return next((kind for prefix, kind in kinds.items() if master.startswith(prefix)), None)


def _jobs(ids: list[int]) -> str:
    return f"job{'s' * (len(ids) > 1)} {some([str(each) for each in ids], 5)}"
