import pytest

from harness import linux_tree, run


@pytest.fixture(autouse=True)
def private_data_home(tmp_path_factory, monkeypatch):
    """Keeps the tests away from the user's own catalogue."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))


@pytest.fixture(scope="session")
def linux_index(tmp_path_factory):
    """Linux's events and metrics and no others, for --catalog."""
    path = tmp_path_factory.mktemp("index") / "linux.index"
    run("catalog", "import", linux_tree(), "--index", path)
    return path
