"""A log with a secret in every place that can hold free text."""

import json
import re

import zstandard

from tests.workbench.eventlog.samples import ROOT, write_events

SECRET = "hunter2"
# Each is what `setCallSite` might be given, and most are close to a true one.
_SITES = "{}", "{} at App.scala:7", "connect at {}.internal:5432", "count at /home/{}/app.py:7", "count at app.py:7 {}"
_TEXT_KEYS = {
    *("description", "details", "physicalPlanDescription", "simpleString", "errorMessage", "Details", "Callsite"),
    *("App Name", "App ID", "User", "Removed Reason", "Failure Reason"),
}
_PROPERTIES = (
    *("spark.job.description", "spark.jobGroup.id", "spark.job.tags", "callSite.short", "callSite.long"),
    *("spark.app.name", "spark.rdd.scope", "sql.streaming.queryId", "spark.sql.shuffle.partitions", "token"),
)


def planted(path, secret=SECRET):
    """Writes a SQL query's log, in which one task also throws and the last job fails."""
    with zstandard.open(ROOT / "tests/logs/sql/hot-key-unsplit.zstd") as stream:
        events = [json.loads(line, object_hook=lambda it: _plant(it, secret)) for line in stream.read().splitlines()]
    task = next(event for event in reversed(events) if event["Event"] == "SparkListenerTaskEnd")
    texts = dict.fromkeys(("Class Name", "Description", "Full Stack Trace"), f"java.lang.OutOfMemoryError: {secret}")
    task["Task End Reason"] = {"Reason": "ExceptionFailure", **texts}
    stage = next(event for event in reversed(events) if event["Event"] == "SparkListenerStageCompleted")
    stage["Stage Info"]["Failure Reason"] = secret
    job = next(event for event in reversed(events) if event["Event"] == "SparkListenerJobEnd")
    job["Job Result"] = {"Result": "JobFailed", "Exception": {"Message": secret}}
    removal = {"Timestamp": job["Completion Time"], "Executor ID": "1", "Removed Reason": f"OOMKilled {secret}"}
    events.insert(-1, {"Event": "SparkListenerExecutorRemoved", **removal})
    return write_events(path, events)


def _plant(fields, secret):
    for key in _TEXT_KEYS & fields.keys():
        fields[key] = f"{secret} {fields[key]} {secret}"
    for key in {"Properties", "Spark Properties", "modifiedConfigs", "System Properties"} & fields.keys():
        fields[key] |= dict.fromkeys(_PROPERTIES, secret) | {secret: "1"}
    if "Stage Name" in fields:
        fields["Stage Name"] = _SITES[fields["Stage ID"] % len(_SITES)].format(secret)
    if "RDD ID" in fields and "Scope" in fields:
        scope = json.loads(fields["Scope"])
        name = scope["name"] + secret if scope["name"].startswith("Scan") else secret
        fields |= {"Name": f"s3://{secret}/rdd", "Scope": json.dumps(scope | {"name": name})}
    if "nodeName" in fields:
        fields["nodeName"] = re.sub("^Project$", secret, fields["nodeName"])
        fields["nodeName"] += f"db.{secret}" * fields["nodeName"].startswith("Scan")
        fields["metadata"] = {"Location": f"InMemoryFileIndex[s3://{secret}]", "PushedFilters": secret}
    if "Value" in fields and not str(fields.get("Name")).startswith("internal"):
        fields["Name"] = secret  # an accumulator's
    return fields
