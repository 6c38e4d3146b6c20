"""Spark's own History Server, on loopback."""

import json
import os
import shutil
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

from tests.workbench.eventlog.exports import EVENTFUL, export
from tests.workbench.eventlog.samples import FORMATS, events_of, write_events


def fill(logs):
    """Two exports, a recording in each of Spark's formats, and two attempts of one application."""
    shutil.copytree(FORMATS, logs)
    export(EVENTFUL, logs / "eventful.zstd")
    export(EVENTFUL.replace(name="plain"), logs / "plain")
    for attempt, name in (("1", "task-fails-always"), ("2", "task-fails-once")):
        ids = {"App ID": "retried", "App Attempt ID": attempt, "App Name": "hunter2"}
        events = [each | ids if each["Event"] == "SparkListenerApplicationStart" else each for each in events_of(name)]
        write_events(logs / f"retried_{attempt}", events)


@contextmanager
def serving(logs, scratch):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    (scratch / "hosts").write_text(f"127.0.0.1 localhost {socket.gethostname()}\n")
    options = {
        "spark.history.fs.logDirectory": logs.as_uri(),
        "spark.history.ui.port": port,
        "java.net.preferIPv4Stack": "true",
        "jdk.net.hosts.file": scratch / "hosts",
        "java.io.tmpdir": scratch,
    }
    jars = Path(find_spec("pyspark").origin).parent / "jars" / "*"
    command = ["java", "-XX:TieredStopAtLevel=1", *(f"-D{key}={value}" for key, value in options.items())]
    command += ["-cp", jars, "org.apache.spark.deploy.history.HistoryServer"]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(path):
        with direct.open(f"http://127.0.0.1:{port}/api/v1/applications{path}", timeout=120) as response:
            return json.load(response)

    with (
        (scratch / "server.log").open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | {"SPARK_LOCAL_IP": "127.0.0.1"}) as server,
    ):
        try:
            deadline, listed = time.monotonic() + 180, []
            while sum(len(each["attempts"]) for each in listed) < len(list(logs.iterdir())):
                assert server.poll() is None, (scratch / "server.log").read_text()
                assert time.monotonic() < deadline, (scratch / "server.log").read_text()
                time.sleep(0.5)
                with suppress(OSError):
                    listed = get("")
            yield SimpleNamespace(url=f"http://127.0.0.1:{port}", logs=logs, get=get)
        finally:
            server.kill()
