import os
import shutil

import pytest

from tests.single_jobs import Bench
from tests.workshop import Workshop

MEMORY = "/dev/shm"


def pytest_configure(config):
    """Keep the tests' repositories in memory if there is room: git and the journal sync each write to a disk."""
    uses_sandboxes = "agents" in config.option.markexpr.replace("not agents", "")  # which have a /dev of their own
    if uses_sandboxes or "TMPDIR" in os.environ or not os.access(MEMORY, os.W_OK):
        return
    if shutil.disk_usage(MEMORY).free > 6e9 and not os.statvfs(MEMORY).f_flag & os.ST_NOEXEC:
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", MEMORY)


def pytest_xdist_auto_num_workers():
    return os.cpu_count() + 1  # whole runs spend part of their time waiting


@pytest.fixture
def workshop(tmp_path):
    """Makes a `Workshop`, and ends whatever it leaves running."""
    made = []

    def make(*args, **kwargs):
        folder = tmp_path.resolve() / f"w{len(made)}"
        folder.mkdir()
        made.append(Workshop(folder, *args, **kwargs))
        return made[-1]

    yield make
    for each in made:
        each.power_cut()


@pytest.fixture
def enter(monkeypatch):
    """Gives this process a workshop's environment, for tests that call the code directly."""

    def enter(shop):
        for name in os.environ.keys() - shop.env.keys():
            monkeypatch.delenv(name)
        for name, value in shop.env.items():
            monkeypatch.setenv(name, value)

    return enter


@pytest.fixture
def bench(enter):
    """Makes a `Bench` on a workshop."""
    made = []

    def make(shop, **workspace):
        enter(shop)
        made.append(Bench(shop, **workspace))
        return made[-1]

    yield make
    for each in made:
        each.executor.processes.close()
