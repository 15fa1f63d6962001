from tests.cluster.conftest import server  # noqa: F401
