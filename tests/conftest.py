import pytest

from tests.workshop import Workshop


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
