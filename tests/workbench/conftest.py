import pytest


@pytest.fixture(scope="session")
def history_server(tmp_path_factory):
    """Its `url`, its `logs`, and `get` for its REST API. Its users share an xdist_group, so it starts once."""
    from tests.oracle.spark import missing
    from tests.workbench.eventlog.history_server import fill, serving

    if reason := missing():
        pytest.skip(str(reason))
    scratch = tmp_path_factory.mktemp("history-server")
    fill(scratch / "logs")
    with serving(scratch / "logs", scratch) as server:
        yield server
