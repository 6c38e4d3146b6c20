"""Real Spark, in a JVM that plays scripts."""

import importlib.util
import json
import os
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

HARNESS = sorted((Path(__file__).parent / "harness").glob("*.scala"))
ON_LOOPBACK = os.environ | {"SPARK_LOCAL_IP": "127.0.0.1"}


def missing():
    """Why real Spark cannot be run here, if it cannot."""
    if importlib.util.find_spec("pyspark") is None:
        return "needs pyspark (make install EXTRAS=dev,spark)"
    return None if shutil.which("java") else "needs Java 17"


def _jars():
    return str(Path(importlib.util.find_spec("pyspark").origin).parent / "jars" / "*")


def compile_harness(folder):
    jar = folder / "oracle.jar"
    command = ["java", "-XX:TieredStopAtLevel=1", "-cp", _jars(), "scala.tools.nsc.Main", "-usejavacp", "-nowarn"]
    subprocess.run([*command, "-d", jar, *HARNESS], check=True)
    return jar


def java_command(jar, main):
    hosts = jar.with_name("hosts")
    hosts.write_text(f"127.0.0.1 localhost {socket.gethostname()}\n")
    return [
        "java",
        "-XX:+UnlockExperimentalVMOptions",
        "-XX:hashCode=2",  # equal identity hashes, so that sets of jobs and shuffles keep their order of insertion
        "-XX:+UseSerialGC",
        "-XX:TieredStopAtLevel=1",
        f"-Djdk.net.hosts.file={hosts}",
        f"-Djava.io.tmpdir={jar.parent}",
        *("-cp", f"{jar}{os.pathsep}{_jars()}", f"org.apache.spark.scheduler.{main}"),
    ]


@contextmanager
def running_spark(jar):
    """Yields a function from a script to Spark's transcript."""
    log = jar.with_name("spark.log")
    with (
        log.open("w") as errors,
        subprocess.Popen(
            java_command(jar, "Oracle"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
            env=ON_LOOPBACK,
        ) as jvm,
    ):

        def play(script):
            print(json.dumps(script), file=jvm.stdin, flush=True)
            answer = jvm.stdout.readline()
            assert answer, f"the JVM ended:\n{log.read_text()[-3000:]}"
            return json.loads(answer)

        try:
            yield play
        finally:
            jvm.kill()
