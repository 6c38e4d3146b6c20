"""A fixture for the tests that run on Dask."""

from contextlib import contextmanager

import pytest


@pytest.fixture(scope="module")
def dask_address():
    with local_cluster(2, {}) as address:
        yield address


@contextmanager
def local_cluster(workers, config, threads=1):
    distributed = pytest.importorskip("distributed", reason="needs the dask extra")
    loopback = "127.0.0.1:0"
    with (
        pytest.importorskip("dask").config.set(config),
        distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=threads,
            host="127.0.0.1",
            scheduler_port=0,
            dashboard_address=loopback,
            worker_dashboard_address=loopback,
        ) as cluster,
    ):
        yield cluster.scheduler_address
