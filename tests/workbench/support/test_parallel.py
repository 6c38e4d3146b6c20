import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import pytest

from sparksim.support.errors import InputError, WorkerLost
from sparksim.support.parallel import ClusterUnavailable, as_completed, run_all
from tests.dask_cluster import dask_address as dask_address
from tests.dask_cluster import local_cluster


@pytest.mark.parametrize("workers", [1, 2])
def test_results_keep_the_order_of_the_inputs_and_a_failure_takes_only_its_own_place(workers):
    seen = []
    results = run_all(partial(divmod, 12), [5, 0, 4], workers=workers, progress=lambda *counts: seen.append(counts))
    assert results[0::2] == [(2, 2), (3, 0)]
    assert results[1].error.startswith("ZeroDivisionError")
    assert seen == [(1, 3), (2, 3), (3, 3)]


def test_a_run_that_always_kills_its_process_is_an_error_or_loses_no_other():
    harmless = signal.SIGINT  # workers ignore it
    signals = [harmless, signal.SIGKILL, signal.SIGKILL, harmless]
    died = "the worker process died (exit code -9)"
    results = run_all(signal.raise_signal, signals, workers=2, keep_going=True)
    assert [result and result.error for result in results] == [None, died, died, None]
    with pytest.raises(WorkerLost, match="exit code -9"):
        run_all(signal.raise_signal, signals, workers=2)


@pytest.mark.parametrize("workers", [1, 2])
def test_so_is_one_that_runs_out_of_memory(workers):
    with pytest.raises(WorkerLost, match="more memory"):
        run_all(bytearray, [2**60], workers=workers)


def test_a_lost_run_is_run_again_alone(tmp_path):
    program = f"""if True:
        import os, pathlib, time
        folder = pathlib.Path({str(tmp_path)!r})
        if ITEM == 1 and not (folder / "died").exists():
            (folder / "died").touch()
            os._exit(1)
        (folder / "running-ITEM").touch()
        time.sleep(0.1)
        assert ITEM != 1 or len(list(folder.glob("running-*"))) == 1
        (folder / "running-ITEM").unlink()
    """
    assert run_all(exec, [program.replace("ITEM", str(item)) for item in range(4)], workers=2) == [None] * 4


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


def test_beside_a_thread_a_lambda_and_a_notebooks_class_reach_the_workers():
    program = """if True:
        import threading, sparksim.policies, sparksim.testing
        class Last(sparksim.policies.RetryPolicy):
            def gives_up(self, task, failures):
                return True
        threading.Thread(target=threading.Event().wait, daemon=True).start()
        scenario = sparksim.scenario.parse_scenario(
            "{cluster: {executors: 1}, rdds: {a: {partitions: 1}}, jobs: [{name: j, rdd: a}],"
            " expect: {jobs: {j: succeeded}}}"
        )
        found = sparksim.testing.fuzz(
            scenario, build=lambda each: sparksim.Simulation(each, retry=Last), workers=2, shrinking=False
        )
        print(found.counterexample.violation.headline)
    """
    ran = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert "wanted succeeded, got failed" in ran.stdout, ran.stderr


def test_what_cannot_reach_a_worker_is_named():
    holds_a_lock = partial(max, threading.Lock())
    with ThreadPoolExecutor(1) as thread, pytest.raises(InputError, match=r"_thread\.lock.*use workers=1"):
        thread.submit(run_all, holds_a_lock, [1], workers=2).result()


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


def test_a_cluster_with_no_workers_is_waited_for_aloud_and_not_for_ever():
    said = []
    refused = pytest.raises(ClusterUnavailable, match="has no workers; start one")
    with local_cluster(0, {"sparksim.worker-wait": "0s"}) as address, refused:
        run_all(abs, [1, 2], address=address, notify=said.append)
    assert said == [f"the Dask scheduler at {address} has no workers; waiting up to 0s for one"]


def test_a_crash_on_a_dask_worker_costs_its_other_thread_nothing():
    crash, neighbour = "import os, time; time.sleep(0.2); os._exit(1)", "import time; time.sleep(1)"
    with local_cluster(1, {"distributed.scheduler.allowed-failures": 0}, threads=2) as address:
        results = run_all(exec, [crash, neighbour], address=address, keep_going=True)
    assert [result and result.error for result in results] == ["the Dask worker died", None]


def test_a_bad_dask_address_is_named():
    pytest.importorskip("distributed")
    with pytest.raises(ClusterUnavailable, match="nonsense://"):
        run_all(abs, [1], address="nonsense://127.0.0.1:1")
