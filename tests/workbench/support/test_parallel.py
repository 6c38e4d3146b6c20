import multiprocessing
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import pytest

from sparksim.support.parallel import ClusterUnavailable, Failure, as_completed, run_all
from tests.dask_cluster import dask_address as dask_address


@pytest.mark.parametrize("workers", [1, 2])
def test_results_keep_the_order_of_the_inputs_and_a_failure_takes_only_its_own_place(workers):
    seen = []
    results = run_all(partial(divmod, 12), [5, 0, 4], workers=workers, progress=lambda *counts: seen.append(counts))
    assert results[0::2] == [(2, 2), (3, 0)]
    assert results[1].error.startswith("ZeroDivisionError")
    assert seen == [(1, 3), (2, 3), (3, 3)]


def test_a_run_that_kills_its_process_loses_no_other():
    harmless = signal.SIGINT  # workers ignore it
    results = run_all(signal.raise_signal, [harmless, signal.SIGKILL, signal.SIGKILL, harmless], workers=2)
    died = Failure("the worker process died (exit code -9)")
    assert results == [None, died, died, None]


@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked only on Linux")
def test_a_script_needs_no_main_guard_and_each_worker_keeps_one_copy_of_a_lambda(tmp_path):
    script = tmp_path / "script.py"
    script.write_text("""
from itertools import count
from sparksim.support.parallel import run_all
print(run_all(lambda _, calls=count(): next(calls), range(10), workers=2).count(0))
""")
    ran = subprocess.run([sys.executable, "-W", "error", script], capture_output=True, text=True, timeout=60)
    assert (ran.stdout, ran.stderr) == ("2\n", "")


def test_a_process_with_threads_is_not_forked(monkeypatch):
    monkeypatch.delattr(os, "fork", raising=False)
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(run_all, abs, [-1], workers=2).result() == [1]


def test_closing_the_generator_stops_the_runs_in_hand():
    before = set(multiprocessing.active_children())
    with closing(as_completed(time.sleep, [600, 0, 600], workers=2)) as finished:
        assert next(finished) == (1, None)
    assert set(multiprocessing.active_children()) <= before


@pytest.mark.parametrize("how", ["ctrl-c", "killed"])
def test_workers_end_quietly_with_their_parent(how):
    program = """
import time
from sparksim.support.parallel import run_all
try:
    run_all(time.sleep, [0, 0, 600, 600], workers=2, progress=lambda done, _: done == 2 and print(flush=True))
except KeyboardInterrupt:
    pass
"""
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", program], stdout=pipe, stderr=pipe, start_new_session=True) as parent:
        parent.stdout.readline()
        if how == "ctrl-c":
            os.killpg(parent.pid, signal.SIGINT)
        else:
            parent.kill()
        # The workers hold these pipes too, so they close only when all have gone.
        assert parent.communicate(timeout=60) == (b"", b"")


def test_dask_gives_what_local_processes_give(dask_address):
    function, items = partial(max, (1, "a")), [(2, "b"), 3, (0, "c")]
    results = run_all(function, items, address=dask_address)
    assert results == run_all(function, items, workers=2)
    assert results[0::2] == [(2, "b"), (1, "a")]


def test_a_bad_dask_address_is_named():
    pytest.importorskip("distributed")
    with pytest.raises(ClusterUnavailable, match="nonsense://"):
        run_all(abs, [1], address="nonsense://127.0.0.1:1")
