import gc
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import sparksim
from sparksim.analysis import ranking
from sparksim.analysis.history import History
from sparksim.eventlog.recording import Task
from tests.dask_cluster import local_cluster
from tests.workbench.eventlog.samples import Log, recorded


def idle(folder, name, executors):
    """One task runs for an hour, so every other executor is a core-hour wasted."""
    log = Log(executors=executors)
    log.simple_job(0, 0, 3_600_000)
    log.save(folder).rename(folder / name)


@pytest.fixture
def folder(tmp_path):
    for name, executors in (("a-little", 4), ("b-nothing", 1), ("c-much", 16)):
        idle(tmp_path, name, executors)
    (tmp_path / "0-broken").write_text("cluster: {executors: 1}\nrdds: {a: {partitions: 1}}\njobs: [{rdd: a}]\n")
    return tmp_path


def test_the_most_wasteful_comes_first_and_its_fix_saves_what_was_claimed(folder):
    counts = []
    rows = sparksim.scan(folder, price=0.5, workers=1, progress=lambda *count: counts.append(count)).applications
    assert [(row.log, row.core_hours, row.cost) for row in rows] == [
        *(("c-much", 16, 8), ("a-little", 4, 2), ("b-nothing", 1, 0.5), ("0-broken", None, None))
    ]
    assert counts == [(done, 4) for done in range(5)]
    assert rows[3].error.startswith("this is not a Spark event log")
    assert (rows[2].fix, rows[2].saves_core_hours) == (None, 0)
    assert 8 <= rows[0].saves_core_hours == 2 * rows[0].saves_cost <= 15
    (trial,) = (each for each in sparksim.explain(folder / "c-much").advice.kept if each.change == rows[0].change)
    assert trial.after.core_seconds / 3600 == pytest.approx(16 - rows[0].saves_core_hours)


def test_processes_and_dask_give_the_same(folder):
    alone = sparksim.scan(folder, workers=1)
    assert sparksim.scan(folder, workers=2) == alone
    with local_cluster(1, {}) as address:
        assert sparksim.scan(folder, address=address) == alone


def test_a_log_that_breaks_sparksim_loses_no_other_and_is_not_quoted(folder, monkeypatch):
    def explain(location):
        if location.endswith("a-little"):
            raise KeyError("hunter2")
        return sparksim.explain(location)

    monkeypatch.setattr(ranking, "explain", explain)
    scanned = sparksim.scan(folder, workers=1)
    assert [row.log for row in scanned.read] == ["c-much", "b-nothing"]
    assert "KeyError" in scanned.unread[-1].error
    assert "hunter2" not in str(scanned.to_dict())


def test_nothing_of_a_log_outlives_its_turn(folder):
    def alive():
        return sum(type(each) in (History, Task, sparksim.Simulation) for each in gc.get_objects())

    gc.collect()
    before, counts = alive(), []
    sparksim.scan(folder, workers=1, progress=lambda *_: counts.append(alive()))
    assert max(counts) <= before


@pytest.mark.parametrize("price", [-1, float("nan"), float("inf")])
def test_a_price_that_is_none(folder, price):
    with pytest.raises(sparksim.InputError, match="--price"):
        sparksim.scan(folder, price=price)


class Gateway(BaseHTTPRequestHandler):
    """A History Server behind a proxy that wants a password and a token, and quotes them when it refuses."""

    def do_GET(self):
        path, _, query = self.path.partition("?")
        body = {
            "/proxy/api/v1/applications": b'[{"id": "good", "attempts": [{}]}, {"id": "a/b?", "attempts": [{}]}]',
            "/proxy/api/v1/applications/good/logs": recorded("lesson").read_bytes(),
            "/login/api/v1/applications": b"<html>hunter2</html>",
        }.get(path)
        if query != "token=hunter2" or not self.headers["Authorization"] or not body:
            return self.send_error(403, self.path)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def test_a_urls_secrets_go_to_the_server_and_nowhere_else():
    pytest.importorskip("fsspec", reason="needs the remote extra")
    with ThreadingHTTPServer(("127.0.0.1", 0), Gateway) as server:
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://me:hunter2@127.0.0.1:{server.server_port}/%s?token=hunter2"
        try:
            scanned = sparksim.scan(url % "proxy/", workers=1)
            for path, cause in (("login", "not a Spark History Server"), ("other", "403")):
                with pytest.raises(sparksim.InputError, match=cause) as caught:
                    sparksim.scan(url % path)
                assert "hunter2" not in str(caught.value)
        finally:
            server.shutdown()
    assert [row.error for row in scanned.applications] == [None, "the server answers 403 Forbidden"]
    assert "hunter2" not in repr(vars(scanned))
