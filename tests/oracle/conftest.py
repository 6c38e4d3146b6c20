import pytest

from tests.oracle.spark import Harness


@pytest.fixture(scope="session")
def harness(tmp_path_factory):
    return Harness(tmp_path_factory.mktemp("oracle"))
