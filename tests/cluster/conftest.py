import pytest

from tests.cluster.machines import Server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("temporal")) as running:
        yield running
