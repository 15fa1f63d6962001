import os

import pytest

from tests.workshop import Workshop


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
