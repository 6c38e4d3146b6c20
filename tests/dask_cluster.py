"""A fixture for the tests that run on Dask."""

import pytest


@pytest.fixture(scope="module")
def dask_address():
    distributed = pytest.importorskip("distributed", reason="needs the dask extra")
    loopback = "127.0.0.1:0"
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=loopback,
        worker_dashboard_address=loopback,
    ) as cluster:
        yield cluster.scheduler_address
