import socket

import pytest

from tests.agents.bench import Bench
from tests.agents.clis import AGENTS, environment
from tests.agents.servers import scripted_model


@pytest.fixture
def model():
    with scripted_model() as model:
        yield model


@pytest.fixture
def cli_env(tmp_path, tmp_path_factory, model):
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.fail("The real CLIs run only in a network namespace with nothing but loopback: use tests/agents/run.")
    return environment(tmp_path / "home", model.url, tmp_path_factory.getbasetemp() / "unpacked")


@pytest.fixture(params=AGENTS)
def kind(request):
    return request.param


@pytest.fixture
def bench(tmp_path, kind, cli_env, model):
    return Bench(tmp_path / "my café", AGENTS[kind], cli_env, model)
