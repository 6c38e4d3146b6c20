"""Ctrl-C, a closed pipe and a full disk end the process cleanly; and a terminal sees progress."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.workbench.cli.process import COMMAND, LONG, sparksim

pty = pytest.importorskip("pty", reason="needs POSIX")
full_disk = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


@pytest.fixture
def long(tmp_path):
    (tmp_path / "long.yaml").write_text(LONG)
    return tmp_path / "long.yaml"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGXCPU])
def test_progress_on_a_terminal_and_then_a_signal(long, number):
    screen, terminal = pty.openpty()
    command = [*COMMAND, "run", long, "--event-log", long.with_name("log")]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # a background job would ignore it
    ) as process:
        os.close(terminal)
        shown = b""
        while b"tasks ended" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(number)
        assert process.stdout.read() == b""
    shown += os.read(screen, 65536)
    os.close(screen)
    assert process.returncode == 128 + number
    assert b"\n" not in shown
    assert shown.endswith(b"\r\x1b[K")
    assert list(long.parent.iterdir()) == [long]


def test_an_interruption_that_is_swallowed_comes_again():
    program = """if True:
        import signal, time
        from sparksim.cli.ending import clean_ending
        with clean_ending():
            try:
                signal.raise_signal(signal.SIGTERM)
            except KeyboardInterrupt:
                pass
            try:
                time.sleep(60)
            finally:
                signal.raise_signal(signal.SIGHUP)  # nor does a second signal cut the cleaning short
                time.sleep(0.5)
                print("cleaned up")
    """
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (128 + signal.SIGTERM, "cleaned up\n", "")


@pytest.mark.parametrize(
    ("stream", "arguments"),
    [
        ("stdout", ["run", "rides"]),
        ("stdout", ["run", "task-retry", "--json"]),
        ("stderr", ["run", "rides", "--trace"]),
    ],
)
def test_a_closed_pipe(stream, arguments):
    reader, writer = os.pipe()
    os.close(reader)
    done = sparksim(*arguments, **{stream: writer})
    os.close(writer)
    assert done.returncode == 128 + signal.SIGPIPE
    assert not done.stderr


@full_disk
@pytest.mark.parametrize("arguments", [["run", "rides"], ["run", "task-retry", "--json"]])
def test_a_full_disk(arguments):
    with Path("/dev/full").open("w") as full:
        done = sparksim(*arguments, stdout=full)
    assert (done.returncode, done.stderr) == (2, "error: the output cannot be written: No space left on device\n")


@full_disk
def test_a_full_disk_under_the_trace():
    with Path("/dev/full").open("w") as full:
        assert sparksim("run", "rides", "--trace", stderr=full).returncode == 2


@pytest.mark.parametrize(
    ("error", "status"), [("PolicyError", 2), ("WorkerLost", 2), ("CheckFailed", 1), ("KeyError", 1)]
)
def test_only_a_fault_in_sparksim_has_a_traceback(error, status):
    program = f"""if True:
        from sparksim.cli.ending import clean_ending
        from sparksim.support.errors import CheckFailed, WorkerLost
        from sparksim.policies import PolicyError
        with clean_ending():
            raise {error}("the cause")
    """
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == status
    assert "the cause" in done.stderr
    assert ("Traceback" in done.stderr) == (error == "KeyError")


def test_no_standard_output_at_all():
    assert sparksim("run", "rides", preexec_fn=lambda: os.close(1)).returncode == 0
