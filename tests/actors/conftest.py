import pytest

from tests.actors.bench import Bench


@pytest.fixture(autouse=True)
def close_benches():
    yield
    while Bench.in_use:
        Bench.in_use.pop().env.close()
